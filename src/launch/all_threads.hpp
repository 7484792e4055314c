#pragma once

#include <string>
#include <vector>

#include "locus/launch/binding.hpp"

namespace locus {

/// Like bind_this_thread, and moves the process's other threads to the CPUs too. Those keep their
/// memory policy, which Linux lets only a thread itself change.
std::vector<std::string> bind_all_threads(const Binding& binding);

}  // namespace locus
