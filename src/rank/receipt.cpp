#include "rank/receipt.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <climits>

#include "config/variant.hpp"
#include "core/text.hpp"
#include "core/warnings.hpp"

namespace locus {
namespace {

constexpr std::string_view receipt_mark = "locus: for compare: ";
constexpr std::string_view arrival_word = "reached";
/// These say that a variant has not been carried out.
constexpr std::array<std::string_view, 3> receipt_warnings{"default-unmet", "not-placed",
                                                           "binding-incomplete"};

Descriptor datagram_socket() {
  return Descriptor{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
}

/// `call` is bind or connect.
int at_receipt_address(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
                       std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = fmt::format("locus-compare-{}", name);
  path.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): as sockets want it
  return call(socket.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

}  // namespace

void send_receipt(const Environment& environment, const std::set<std::string>& fixed,
                  const Warnings& warnings) {
  const std::optional<std::string> name = variant_wish(environment).receipt;
  if (!name) return;
  std::string text = fmt::format("{}{} {}\n", receipt_mark, arrival_word, join(fixed, " "));
  for (const Warning& warning : warnings) {
    if (std::ranges::count(receipt_warnings, warning.id) != 0)
      text += fmt::format("{}{} {}\n", receipt_mark, warning.id, printable(warning));
  }
  const Descriptor socket = datagram_socket();
  if (at_receipt_address(connect, socket, *name) == 0 &&
      send(socket.number(), text.data(), text.size(), MSG_NOSIGNAL) >= 0)
    return;
  uninterrupted([&] { return write(STDERR_FILENO, text.data(), text.size()); });
}

bool Receipts::take(std::string_view line) {
  constexpr std::size_t most_warnings = 4;
  const std::size_t start = line.find(receipt_mark);
  if (start == std::string_view::npos) return false;
  line.remove_prefix(start + receipt_mark.size());
  const std::string_view kind = line.substr(0, line.find(' '));
  const std::string_view rest = trim(line.substr(kind.size()));
  if (kind == arrival_word) {
    has_any = true;
    for (const std::string_view option : words(rest)) fixed.emplace(option);
    return true;
  }
  if (std::ranges::count(receipt_warnings, kind) == 0) return false;
  if (warnings.size() < most_warnings) append(warnings, {{std::string{rest}, std::string{kind}}});
  return true;
}

ReceiptSocket::ReceiptSocket()
    : name_{fmt::format("{:x}-{:x}", getpid(),
                        std::chrono::system_clock::now().time_since_epoch().count())},
      socket_{datagram_socket()} {
  checked(at_receipt_address(bind, socket_, name_), "make a socket for the ranks' receipts");
}

void ReceiptSocket::read_into(Receipts& receipts) const {
  std::array<char, PIPE_BUF> packet{};
  for (ssize_t size = 0; (size = recv(number(), packet.data(), packet.size(), 0)) > 0;) {
    for (const std::string_view line : split({packet.data(), static_cast<std::size_t>(size)}, '\n'))
      receipts.take(line);
  }
}

}  // namespace locus
