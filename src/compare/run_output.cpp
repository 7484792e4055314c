#include "compare/run_output.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace locus {

void RunOutput::close_writers() {
  for (Stream& stream : streams_) stream.pipe.writer.close();
}

std::vector<pollfd> RunOutput::watch_list() const {
  return {{streams_[0].pipe.reader.number(), POLLIN, 0},
          {streams_[1].pipe.reader.number(), POLLIN, 0}};
}

bool RunOutput::read_some() {
  std::vector<pollfd> watched = watch_list();
  if (poll(watched.data(), watched.size(), 0) <= 0) return false;
  for (std::size_t at = 0; at < watched.size(); ++at) {
    if (watched[at].revents == 0) continue;
    Stream& stream = streams_.at(at);
    const ssize_t size =
        uninterrupted([&] { return read(watched[at].fd, block_.data(), block_.size()); });
    if (size > 0) {
      take(stream, {block_.data(), static_cast<std::size_t>(size)});
    } else {
      stream.pipe.reader.close();
    }
  }
  return true;
}

void RunOutput::finish() {
  // More than the largest pipe holds: a process that could not be ended may write for ever.
  constexpr int most_blocks = 64;
  for (int blocks = 0; blocks < most_blocks && read_some();) ++blocks;
  for (Stream& stream : streams_) end_line(stream);
}

std::optional<std::string> RunOutput::match() const {
  return streams_[0].match ? streams_[0].match : streams_[1].match;
}

void RunOutput::take(Stream& stream, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto is_end = [](char byte) { return byte == '\n' || byte == '\r'; };
    const auto size = static_cast<std::size_t>(std::ranges::find_if(bytes, is_end) - bytes.begin());
    stream.line.append(bytes, 0, size);
    if (stream.line.size() > longest_line) stream.line.erase(0, stream.line.size() - longest_line);
    if (size == bytes.size()) return;
    end_line(stream);
    bytes.remove_prefix(size + 1);
  }
}

void RunOutput::end_line(Stream& stream) {
  constexpr std::size_t tail_lines = 12;
  constexpr std::size_t tail_width = 400;
  std::string& line = stream.line;
  if (!trim(line).empty() && !receipts_.take(line)) {
    if (metric_) {
      std::ranges::replace(line, '\0', ' ');
      if (auto found = metric_->find(line)) stream.match = std::move(found);
    }
    if (tail_.size() == tail_lines) tail_.pop_front();
    tail_.push_back(line.substr(0, tail_width));
  }
  line.clear();
}

}  // namespace locus
