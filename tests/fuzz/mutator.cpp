// Most of libFuzzer's changes break a file's syntax, and so never get past the library that parses
// it. Most of these change one value, or move a record, and keep the syntax.

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <string_view>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace {

class Mutator {
 public:
  Mutator(std::string_view input, unsigned seed) : text_{input}, random_{seed} {}

  std::string mutate() && {
    switch (below(4)) {
      case 0:
        change_number();
        break;
      case 1:
        change_between("\"", "\"");
        break;
      case 2:
        change_between("\n", "\n");
        break;
      default:
        change_between(",", ",}]");
    }
    return std::move(text_);
  }

 private:
  struct Part {
    std::size_t start;
    std::size_t size;
  };

  std::size_t below(std::size_t count) { return (random_() >> 8U) % count; }

  std::size_t find_any(std::string_view characters, std::size_t from) const {
    return std::min(text_.find_first_of(characters, from), text_.size());
  }

  /// From one of the first characters up to the next of the others.
  Part any_part(std::string_view opening, std::string_view closing) {
    const std::size_t start = find_any(opening, below(text_.size() + 1));
    return {start, find_any(closing, start + 1) - start};
  }

  void change_number() {
    constexpr std::array edges{"0",    "1",     "2",          "3",          "-1",   "255",
                               "4095", "70000", "2147483648", "4294967295", "1e-9", "1e308"};
    constexpr std::string_view digits = "0123456789";
    const std::size_t start = find_any(digits, below(text_.size() + 1));
    text_.replace(start, text_.find_first_not_of(digits, start) - start,
                  edges.at(below(edges.size())));
  }

  /// Puts another part in the place of one. A record may also be dropped, or added.
  void change_between(std::string_view opening, std::string_view closing) {
    const Part target = any_part(opening, closing);
    const Part source = any_part(opening, closing);
    const std::size_t way = below(3);
    const bool is_record = opening != "\"";
    text_.replace(target.start, is_record && way == 0 ? 0 : target.size,
                  is_record && way == 1 ? "" : text_.substr(source.start, source.size));
  }

  std::string text_;
  std::minstd_rand random_;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  if (seed % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  return Mutator{{data, size}, seed}.mutate().copy(data, most);
}
