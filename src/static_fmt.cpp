// The part of {fmt} that fmt::format calls, for a program that loads no libfmt.so. Compiling it
// once is much quicker than using {fmt} header-only in every layer.

#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const keep_vformat)(fmt::string_view, fmt::format_args) = fmt::vformat;

}  // namespace
