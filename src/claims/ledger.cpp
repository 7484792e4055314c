#include "claims/ledger.hpp"

#include <dirent.h>
#include <pwd.h>
#include <sys/eventfd.h>
#include <sys/file.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>

#include <fmt/format.h>

#include "core/text.hpp"
#include "markup/json_reader.hpp"
#include "markup/json_writer.hpp"

// Linux 3.15 has these locks, but the headers of glibc 2.17 lack their numbers.
#ifndef F_OFD_GETLK
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#endif

namespace locus {
namespace {

constexpr std::string_view entry_start = "locus-claim-";
constexpr std::size_t longest_entry_bytes = std::size_t{1} << 20U;
/// Scripts take the low descriptors for their own files.
constexpr int clear_of_scripts = 100;
constexpr unsigned latest_arrival = 1U << 31U;

std::string claims_path(const Environment& environment) {
  const std::string_view named = environment.get(claims_folder_variable).value_or("");
  return std::string{named.empty() ? "/dev/shm" : named};
}

[[noreturn]] void fail_in(const std::string& path, int error) {
  throw SystemError{
      fmt::format("cannot keep claims in {}: {}; set {} to a folder on this node that all its "
                  "users may write to",
                  quote(path), error_text(error), claims_folder_variable)};
}

/// These locks belong to the open file, not the process. Only a writer, and so only the file's
/// owner, can take the exclusive one.
bool lock_entry(const Descriptor& file, int command, short type) {
  struct flock whole{.l_type = type};
  return fcntl(file.number(), command, &whole) == 0;
}

bool is_locked(const Descriptor& file) {
  struct flock holder{.l_type = F_RDLCK};
  return fcntl(file.number(), F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
}

/// An id can differ in a container that sees fewer MIG instances.
std::string lasting_name(const Gpu& gpu) {
  if (!gpu.at.address) return std::to_string(gpu.id.value);
  if (!gpu.mig) return fmt::format("{}/{}", gpu.at.address->to_string(), gpu.unit_index);
  return fmt::format("{}/{}/{}", gpu.at.address->to_string(), gpu.mig->gpu_instance,
                     gpu.mig->compute_instance);
}

std::string entry_text(const Claim& claim, const Topology& topology) {
  JsonWriter json{JsonLayout::one_line};
  json.begin_object().member("command", claim.command).member("pid", getpid());
  json.member("arrival", claim.arrival).member("within", claim.within);
  json.key("gpus").array(claim.gpus, [&](GpuId gpu) { return lasting_name(topology.gpu(gpu)); });
  json.member("cpulist", claim.cpus).member("nics", claim.nics);
  json.member("wanted_gpus", claim.wanted_gpus).member("wanted_cores", claim.wanted_cores);
  return json.end_object().finish();
}

/// Another user has written it, so only plain words are taken from it. Throws BadInput.
Claim parse_entry(std::string_view text, const Topology& topology) {
  const auto plain = [](const JsonValue& value) {
    constexpr std::size_t longest = 64;
    std::string word = value.string().substr(0, longest);
    std::ranges::replace_if(word, [](char c) { return c <= ' ' || c > '~'; }, '?');
    return word;
  };
  const JsonDocument document{text};
  const JsonValue root = document.root();
  Claim claim{.command = plain(root.at("command")),
              .cpus = root.at("cpulist").cpus() & topology.cpus(),
              .wanted_gpus = root.at("wanted_gpus").unsigned_number(),
              .wanted_cores = root.at("wanted_cores").unsigned_number(),
              .within = plain(root.at("within")),
              .arrival = static_cast<unsigned>(root.at("arrival").whole_number(latest_arrival)),
              .pid = root.at("pid").unsigned_number()};
  const std::vector<std::string> gpus = root.at("gpus").strings();
  for (const Gpu& gpu : topology.gpus()) {
    if (std::ranges::count(gpus, lasting_name(gpu)) != 0) claim.gpus.push_back(gpu.id);
  }
  for (const JsonValue& nic : root.items_of("nics")) claim.nics.push_back(plain(nic));
  return claim;
}

}  // namespace

std::string Claim::user_name() const {
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 4096> texts{};
  getpwuid_r(user, &account, texts.data(), texts.size(), &found);
  return found ? printable(found->pw_name) : std::to_string(user);
}

std::string Claim::describe() const {
  return fmt::format("{}'s {} (pid {})", user_name(), command, pid);
}

LedgerEntry& LedgerEntry::operator=(LedgerEntry&& other) noexcept {
  release();
  folder_ = std::move(other.folder_);
  name_ = std::move(other.name_);
  file_ = std::move(other.file_);
  owner_ = other.owner_;
  return *this;
}

LedgerEntry::~LedgerEntry() {
  if (getpid() == owner_) release();
}

void LedgerEntry::release() noexcept {
  if (!file_.is_open()) return;
  unlinkat(folder_->number(), name_.c_str(), 0);
  lock_entry(file_, F_OFD_SETLK, F_UNLCK);
  file_.close();
}

void LedgerEntry::share_with_commands() {
  Descriptor copy{fcntl(file_.number(), F_DUPFD, clear_of_scripts)};
  if (copy.is_open()) file_ = std::move(copy);
}

void LedgerEntry::keep_until_exit() {
  checked(fcntl(file_.number(), F_DUPFD, clear_of_scripts), "keep the claim");
  let_go();
}

Descriptor open_claims_folder(const Environment& environment) {
  const std::string path = claims_path(environment);
  const bool is_new = environment.has(claims_folder_variable) && mkdir(path.c_str(), S_IRWXU) == 0;
  Descriptor folder = open_under(AT_FDCWD, path, O_DIRECTORY | O_NOFOLLOW);
  if (!folder.is_open()) {
    // Another user's link could lead to any folder of ours.
    struct stat link{};
    if (lstat(path.c_str(), &link) != 0) fail_in(path, errno);
    if (link.st_uid != 0 && link.st_uid != geteuid()) fail_in(path, EACCES);
    folder = open_under(AT_FDCWD, path, O_DIRECTORY);
    if (!folder.is_open()) fail_in(path, errno);
  } else if (is_new) {
    fchmod(folder.number(), S_ISVTX | ACCESSPERMS);
  }
  return folder;
}

std::vector<std::string> names_in(const Descriptor& folder, std::string_view start) {
  std::vector<std::string> names;
  const int own = openat(folder.number(), ".", O_DIRECTORY | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream{fdopendir(own), closedir};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
  while (const dirent* entry = stream ? readdir(stream.get()) : nullptr) {
    if (std::string_view{entry->d_name}.starts_with(start)) names.emplace_back(entry->d_name);
  }
  return names;
}

NodeLedger::NodeLedger(const Topology& topology, const Environment& environment)
    : topology_{topology},
      path_{claims_path(environment)},
      enclosing_{environment.get(claim_variable).value_or("")},
      folder_{std::make_shared<Descriptor>(open_claims_folder(environment))} {}

Descriptor NodeLedger::take_turn(std::chrono::milliseconds patience) const {
  constexpr std::chrono::microseconds longest_pause{10'000};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  Descriptor turn = open_under(folder_->number(), ".", O_DIRECTORY);
  for (std::chrono::microseconds pause{100}; flock(turn.number(), LOCK_EX | LOCK_NB) != 0;
       pause = std::min(2 * pause, longest_pause)) {
    if (errno != EWOULDBLOCK || std::chrono::steady_clock::now() >= deadline) return {};
    std::this_thread::sleep_for(pause);
  }
  return turn;
}

std::vector<Claim> NodeLedger::read(const Descriptor& turn) const {
  std::vector<Claim> claims;
  for (const std::string& name : names_in(*folder_, entry_start)) {
    const Descriptor file = open_under(folder_->number(), name, O_NOFOLLOW);
    struct stat facts{};
    if (fstat(file.number(), &facts) != 0 || !S_ISREG(facts.st_mode)) continue;
    if (!is_locked(file)) {
      if (turn.is_open() && facts.st_uid == geteuid()) unlinkat(folder_->number(), name.c_str(), 0);
      continue;
    }
    try {
      Claim& claim = claims.emplace_back(parse_entry(
          read_start_of(file, std::min<std::size_t>(facts.st_size, longest_entry_bytes)),
          topology_));
      claim.name = name;
      claim.user = facts.st_uid;
      claim.since = facts.st_mtime;
    } catch (const BadInput&) {
      continue;
    }
  }
  std::ranges::sort(claims, {},
                    [](const Claim& claim) { return std::tie(claim.arrival, claim.name); });
  return claims;
}

std::vector<Claim> NodeLedger::foreign(std::vector<Claim> claims) const {
  for (auto own = std::ranges::find(claims, enclosing_, &Claim::name); own != claims.end();) {
    const std::string outer = own->within;
    claims.erase(own);
    own = std::ranges::find(claims, outer, &Claim::name);
  }
  return claims;
}

std::string NodeLedger::enclosing(const std::vector<Claim>& claims) const {
  return std::ranges::count(claims, enclosing_, &Claim::name) != 0 ? enclosing_ : "";
}

EnvironmentChanges NodeLedger::variables_within(const LedgerEntry& entry) const {
  EnvironmentChanges variables{{claim_variable, entry.name()}};
  if (!path_.starts_with('/')) variables[claims_folder_variable] = std::filesystem::absolute(path_);
  return variables;
}

LedgerEntry NodeLedger::add(const Claim& claim) const {
  const std::string text = entry_text(claim, topology_);
  if (!may_write_file_of(text.size())) fail_in(path_, EFBIG);
  const std::string name = fmt::format("{}{}-{:x}", entry_start, getpid(),
                                       std::chrono::system_clock::now().time_since_epoch().count());
  Descriptor file = open_under(folder_->number(), name, O_WRONLY | O_CREAT | O_EXCL);
  // Only once it is locked may others open it, or one of them could take the lock first.
  if (!file.is_open()) fail_in(path_, errno);
  errno = ENOSPC;
  if (!lock_entry(file, F_OFD_SETLK, F_WRLCK) ||
      write(file.number(), text.data(), text.size()) != std::ssize(text) ||
      fchmod(file.number(), S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH) != 0) {
    const int error = errno;
    unlinkat(folder_->number(), name.c_str(), 0);
    fail_in(path_, error);
  }
  return {folder_, name, std::move(file)};
}

void NodeLedger::ring_at_end_of(const std::string& name,
                                const std::shared_ptr<const Descriptor>& bell) const {
  // Signals are for the caller, which may go on to read them from a descriptor.
  sigset_t all{};
  sigset_t before{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    std::thread{[file = open_under(folder_->number(), name, O_NOFOLLOW), bell] {
      lock_entry(file, F_OFD_SETLKW, F_RDLCK);
      eventfd_write(bell->number(), 1);
    }}.detach();
  } catch (const std::system_error&) {
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    throw SystemError{"cannot start a thread to wait with; check `ulimit -u`"};
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

unsigned next_arrival(const std::vector<Claim>& claims) {
  return claims.empty() ? 0 : std::min(claims.back().arrival + 1, latest_arrival);
}

}  // namespace locus
