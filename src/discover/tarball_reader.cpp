#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "discover/libarchive.hpp"
#include "discover/pci_config.hpp"
#include "discover/tarball.hpp"
#include "locus/core/error.hpp"
#include "locus/core/limits.hpp"

namespace locus {
namespace {

constexpr std::size_t tar_block_bytes = 512;
constexpr std::size_t piece_bytes = 65'536;

struct Compression {
  std::string_view name;
  std::string_view magic;
  int (*Libarchive::*enable)(archive*);
};

constexpr std::array compressions{
    Compression{"gzip", "\x1f\x8b", &Libarchive::archive_read_support_filter_gzip},
    Compression{"bzip2", "BZh", &Libarchive::archive_read_support_filter_bzip2},
    Compression{"xz", "\3757zXZ", &Libarchive::archive_read_support_filter_xz},
    Compression{"zstd", "\x28\xb5\x2f\xfd", &Libarchive::archive_read_support_filter_zstd},
    // pzstd starts with a frame that others skip.
    Compression{"zstd", "P*M\x18", &Libarchive::archive_read_support_filter_zstd}};

const Compression* compression_of(std::string_view bytes) {
  const auto* found = std::ranges::find_if(
      compressions, [bytes](const Compression& kind) { return bytes.starts_with(kind.magic); });
  return found == compressions.end() ? nullptr : found;
}

bool is_plain_tar(std::string_view bytes) {
  constexpr std::size_t magic_at = 257;
  return bytes.size() > magic_at && bytes.substr(magic_at).starts_with("ustar") &&
         bytes.substr(0, magic_at).find('\0') != std::string_view::npos;
}

[[noreturn]] void refuse_damaged(std::string_view cause) {
  throw BadInput{fmt::format("this archive is cut short or damaged ({}); copy or make it again",
                             printable(cause))};
}

void require_unpacked_limit(std::uint64_t bytes) {
  if (bytes <= limits::archive_unpacked_bytes) return;
  throw BadInput{fmt::format(
      "it unpacks to more than the limit of {} MiB; pack less, or name the unpacked folder",
      limits::archive_unpacked_bytes >> 20U)};
}

class ArchiveReader {
 public:
  explicit ArchiveReader(const Libarchive& library)
      : library_{library}, handle_{library.archive_read_new(), library.archive_read_free} {}

  archive* handle() const { return handle_.get(); }

  /// A warning is about a name's encoding or an unknown attribute.
  void check(la_ssize_t status) const {
    if (status >= ARCHIVE_OK || status == ARCHIVE_WARN) return;
    const char* cause = library_.archive_error_string(handle());
    refuse_damaged(cause ? cause : "it ends early");
  }

  /// Null at the end.
  archive_entry* next() const {
    archive_entry* entry = nullptr;
    const int status = library_.archive_read_next_header(handle(), &entry);
    check(status);
    return status == ARCHIVE_EOF ? nullptr : entry;
  }

  /// Up to `most` more bytes of the current entry; false at its end.
  bool append_data(std::string& data, std::size_t most) const {
    const std::size_t before = data.size();
    data.resize(before + most);
    const la_ssize_t count = library_.archive_read_data(handle(), &data[before], most);
    if (count < 0) check(ARCHIVE_FATAL);
    data.resize(before + count);
    return count > 0;
  }

 private:
  const Libarchive& library_;
  std::unique_ptr<archive, decltype(Libarchive::archive_read_free)> handle_;
};

/// libarchive skips gzip's trailer: a checksum and a size. Only the last of several streams is in
/// reach, which the size tells.
void verify_gzip(const Libarchive& library, std::string_view packed, std::string_view data) {
  if (little_endian_word(packed, packed.size() - 4) != data.size()) return;
  const auto* first = reinterpret_cast<const Bytef*>(data.data());
  if (library.crc32(0, first, static_cast<uInt>(data.size())) !=
      little_endian_word(packed, packed.size() - 8)) {
    refuse_damaged("its checksum is wrong");
  }
}

/// Apart from reading the tar format, so that every byte counts, and checksums at the end are seen.
std::string decompress(const Libarchive& library, const Compression& kind, std::string_view bytes) {
  const ArchiveReader reader{library};
  // Any other status means that libarchive would run a program for it.
  if ((library.*kind.enable)(reader.handle()) != ARCHIVE_OK) {
    throw BadInput{fmt::format("this libarchive was built without {}; unpack it first", kind.name)};
  }
  library.archive_read_support_format_raw(reader.handle());
  reader.check(library.archive_read_open_memory(reader.handle(), bytes.data(), bytes.size()));
  std::string data;
  if (!reader.next()) return data;
  while (reader.append_data(data, piece_bytes)) require_unpacked_limit(data.size());
  if (data == bytes) refuse_damaged("its header is not whole");
  if (kind.name == "gzip") verify_gzip(library, bytes, data);
  return data;
}

/// Hands a tar archive to libarchive, which keeps a header's map of holes in memory however long
/// it is. So the bytes for each entry are rationed.
struct TarFeed {
  std::string_view rest;
  std::size_t ration = 0;

  void allow(std::size_t data_bytes) { ration = data_bytes + 4 * piece_bytes; }

  static la_ssize_t give(archive* /*reader*/, void* self, const void** piece) {
    TarFeed& feed = *static_cast<TarFeed*>(self);
    const std::size_t size = std::min({feed.rest.size(), feed.ration, piece_bytes});
    *piece = feed.rest.data();
    feed.rest.remove_prefix(size);
    feed.ration -= size;
    return size == 0 && !feed.rest.empty() ? ARCHIVE_FATAL : static_cast<la_ssize_t>(size);
  }
};

std::string_view text_or_empty(const char* text) { return text ? text : ""; }

void add_tar_entry(const Libarchive& library, const ArchiveReader& reader, archive_entry* entry,
                   MemoryTree& tree) {
  const std::string_view path = text_or_empty(library.archive_entry_pathname(entry));
  const std::string_view target = text_or_empty(library.archive_entry_symlink(entry));
  if (const char* earlier = library.archive_entry_hardlink(entry)) {
    tree.add_hard_link(path, earlier);
  } else if (library.archive_entry_filetype(entry) == AE_IFDIR) {
    tree.add(path, {});
  } else if (!target.empty()) {
    tree.add(path, {EntryKind::link, std::string{target}});
  } else {
    // Device nodes become empty files.
    const auto size = std::min<std::size_t>(library.archive_entry_size(entry), longest_file_bytes);
    std::string content;
    while (content.size() < size && reader.append_data(content, size - content.size())) {
    }
    content.resize(size);  // a hole at the end
    tree.add(path, {EntryKind::file, std::move(content)});
  }
}

std::unique_ptr<MemoryTree> read_plain_tar(const Libarchive& library, std::string_view bytes) {
  TarFeed feed{bytes};
  feed.allow(0);
  const ArchiveReader reader{library};
  library.archive_read_support_format_tar(reader.handle());
  reader.check(library.archive_read_open(reader.handle(), &feed, nullptr, TarFeed::give, nullptr));
  auto tree = std::make_unique<MemoryTree>();
  std::uint64_t unpacked = 0;
  unsigned count = 0;
  while (archive_entry* entry = reader.next()) {
    if (++count > limits::archive_entries) refuse_entry_count();
    const auto size = static_cast<std::uint64_t>(library.archive_entry_size(entry));
    require_unpacked_limit(size);
    require_unpacked_limit(unpacked += size);  // holes take no room in the archive
    feed.allow(size);
    add_tar_entry(library, reader, entry, *tree);
  }
  // libarchive takes a cut between two entries for the end.
  const auto end = static_cast<std::size_t>(library.archive_read_header_position(reader.handle()));
  if (end + tar_block_bytes > bytes.size()) refuse_damaged("its end mark is missing");
  return tree;
}

}  // namespace

bool is_tarball(std::string_view bytes) { return is_plain_tar(bytes) || compression_of(bytes); }

std::unique_ptr<MemoryTree> read_tarball(std::string_view bytes) {
  const Libarchive library = load_libarchive();
  const Compression* kind = is_plain_tar(bytes) ? nullptr : compression_of(bytes);
  if (!kind) return read_plain_tar(library, bytes);
  const std::string tar = decompress(library, *kind, bytes);
  if (!is_plain_tar(tar)) {
    throw BadInput{fmt::format(
        "it is compressed with {} but holds no tar archive; decompress it first", kind->name)};
  }
  return read_plain_tar(library, tar);
}

}  // namespace locus
