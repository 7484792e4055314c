#include "render/rank_report.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "locus/core/error.hpp"
#include "markup/json_reader.hpp"
#include "markup/source_text.hpp"

namespace locus {
namespace {

constexpr std::uint64_t any_count = std::numeric_limits<std::uint64_t>::max();

void write_texts(JsonWriter& json, std::string_view key,
                 const std::map<std::string, std::string>& texts) {
  json.key(key).begin_object(JsonLayout::one_line);
  for (const auto& [id, text] : texts) json.member(id, text);
  json.end_object();
}

std::map<std::string, std::string> texts_in(const JsonValue& object, std::string_view key) {
  std::map<std::string, std::string> texts;
  if (const auto found = object.find(key)) {
    for (const JsonValue& text : found->members()) texts.emplace(text.key(), text.string());
  }
  return texts;
}

/// The object whose first key is `first`, up to its end or the line's. Empty unless it has `sign`
/// too, which a program's own JSON will lack.
std::string_view object_in_line(std::string_view line, std::string_view first,
                                std::string_view sign) {
  const std::size_t key = line.find(first);
  const std::size_t start = line.rfind('{', key);
  if (key == std::string_view::npos || start == std::string_view::npos ||
      line.find(sign, key) == std::string_view::npos)
    return {};
  line.remove_prefix(start);
  bool in_string = false;
  for (std::size_t at = 0, depth = 0; at < line.size(); ++at) {
    if (line[at] == '\\') {
      ++at;
    } else if (line[at] == '"') {
      in_string = !in_string;
    } else if (!in_string && line[at] == '{') {
      ++depth;
    } else if (!in_string && line[at] == '}' && --depth == 0) {
      return line.substr(0, at + 1);
    }
  }
  return line;
}

RunningThread thread_in(const JsonValue& json) {
  return {.id = json.at("thread").unsigned_number(),
          .pid = json.at("pid").unsigned_number(),
          .name = json.at("name").string(),
          .mask = json.at("cpulist").cpus(),
          .last_cpu = json.at("cpu").unsigned_number(),
          .involuntary_switches = json.at("involuntary_switches").whole_number(any_count),
          .runnable = json.at("runnable").boolean()};
}

RankSeat seat_in(const JsonValue& json) {
  RankSeat seat{.launcher = json.at("launcher").string(),
                .rank = static_cast<unsigned>(json.at("rank").whole_number(limits::ranks)),
                .local_rank = json.at("local_rank").unsigned_number(),
                .host = json.at("host").string()};
  if (const auto size = json.find("size")) seat.size = size->whole_number(limits::ranks);
  if (const auto size = json.find("local_size")) seat.local_size = size->unsigned_number();
  return seat;
}

void read_rank_gpus(const JsonValue& json, RankReport& rank) {
  rank.knows_gpus = json.find("gpus").has_value();
  for (const JsonValue& gpu : json.items_of("gpus")) rank.gpus.emplace_back(gpu.unsigned_number());
  if (const auto addresses = json.find("gpu_addresses")) {
    rank.gpu_addresses = addresses->strings();
    if (rank.gpu_addresses.size() != rank.gpus.size()) addresses->expected("one for each GPU");
  } else {
    for (const GpuId gpu : rank.gpus) rank.gpu_addresses.push_back(fmt::format("gpu{}", gpu.value));
  }
  if (const auto device = json.find("device"); device && !rank.gpus.empty())
    rank.device = device->whole_number(rank.gpus.size() - 1);
  if (const auto count = json.find("job_gpus")) rank.job_gpus = count->unsigned_number();
}

/// An older `locus exec --report` gives only the first keys.
RankReport rank_in(const JsonValue& json) {
  RankReport rank{.seat = seat_in(json), .cpus = json.at("cpulist").cpus()};
  rank.memory = {json.at("memory_policy").string(), json.at("memory_nodes").numa_nodes()};
  rank.nics = json.at("nics").strings();
  read_rank_gpus(json, rank);
  rank.whole_cores = rank.cpus;
  if (const auto cpus = json.find("core_cpulist")) rank.whole_cores |= cpus->cpus();
  if (const auto pid = json.find("pid")) rank.pid = pid->unsigned_number();
  if (const auto nodes = json.find("numa_nodes")) rank.numa_nodes = nodes->numa_nodes();
  if (const auto unbound = json.find("unbound")) rank.unbound = unbound->boolean();
  if (const auto setting = json.find("nic_setting")) rank.nic_setting = setting->string();
  if (const auto bytes = json.find("private_bytes"))
    rank.private_bytes = bytes->whole_number(any_count);
  if (const auto bytes = json.find("far_bytes")) rank.far_bytes = bytes->whole_number(any_count);
  rank.findings = texts_in(json, "findings");
  rank.not_checked = texts_in(json, "not_checked");
  if (!json.find("findings"))
    rank.not_checked.emplace("gpu-far", "an older locus wrote the line, and judged no distance");
  for (const JsonValue& thread : json.items_of("threads"))
    rank.threads.push_back(thread_in(thread));
  return rank;
}

}  // namespace

void write_members(JsonWriter& json, const RankReport& rank) {
  const RankSeat& seat = rank.seat;
  json.member("rank", seat.rank).member("local_rank", seat.local_rank);
  json.member("local_size", seat.local_size).member("launcher", seat.launcher);
  json.member("host", seat.host).member("cpulist", rank.cpus);
  json.member("memory_policy", rank.memory.policy).member("memory_nodes", rank.memory.nodes);
  json.member("gpus", rank.knows_gpus ? std::optional{rank.gpus} : std::nullopt);
  json.member("nics", rank.nics).member("size", seat.size).member("pid", rank.pid);
  json.member("core_cpulist", rank.whole_cores).member("numa_nodes", rank.numa_nodes);
  json.member("unbound", rank.unbound).member("gpu_addresses", rank.gpu_addresses);
  json.member("device", rank.device).member("job_gpus", rank.job_gpus);
  json.member("nic_setting", rank.nic_setting);
  if (rank.private_bytes)
    json.member("private_bytes", rank.private_bytes).member("far_bytes", rank.far_bytes);
  write_texts(json, "findings", rank.findings);
  write_texts(json, "not_checked", rank.not_checked);
}

void write_members(JsonWriter& json, const RunningThread& thread) {
  json.member("thread", thread.id).member("pid", thread.pid).member("name", thread.name);
  json.member("cpu", thread.last_cpu).member("cpulist", thread.mask);
  json.member("runnable", thread.runnable);
  json.member("involuntary_switches", thread.involuntary_switches);
}

std::string to_lines(const RankReport& rank) {
  JsonWriter json{JsonLayout::one_line};
  write_members(json.begin_object(), rank);
  std::string lines = json.end_object().finish();
  for (const RunningThread& thread : rank.threads) {
    JsonWriter line{JsonLayout::one_line};
    write_members(line.begin_object(), thread);
    lines += line.member("host", rank.seat.host).member("rank_pid", rank.pid).end_object().finish();
  }
  return lines;
}

RankLines read_rank_lines(std::string_view text, const TextSink& other) {
  RankLines found;
  std::map<std::pair<std::string, unsigned>, std::vector<RunningThread>> threads;
  std::size_t number = 0;
  for_each_line(text, [&](std::string_view line) {
    ++number;
    const std::string_view rank = object_in_line(line, R"("rank":)", R"("memory_policy":)");
    const std::string_view thread = object_in_line(line, R"("thread":)", R"("rank_pid":)");
    if (rank.empty() && thread.empty()) {
      other(line);
      return;
    }
    try {
      const JsonDocument document{rank.empty() ? thread : rank};
      const JsonValue json = document.root();
      if (rank.empty()) {
        threads[{json.at("host").string(), json.at("rank_pid").unsigned_number()}].push_back(
            thread_in(json));
      } else {
        found.ranks.push_back(rank_in(json));
      }
    } catch (const BadInput& error) {
      found.damage.push_back(fmt::format("line {} is damaged ({})", number, error.what()));
    }
    require_few_enough(found.ranks.size(), limits::ranks, "ranks");
  });
  for (RankReport& rank : found.ranks) {
    if (auto own = threads.extract({rank.seat.host, rank.pid}))
      rank.threads = std::move(own.mapped());
  }
  return found;
}

}  // namespace locus
