// The files of a job: plans, resource sets, tasks, site maps, tuning tables and journals.

#include <unistd.h>

#include <fmt/format.h>

#include "check/job_verdict.hpp"
#include "emit/task_pool.hpp"
#include "exercise.hpp"
#include "formats/flux/rv1.hpp"
#include "locus/cluster/location.hpp"
#include "locus/cluster/signature.hpp"
#include "locus/cluster/tuning.hpp"
#include "locus/formats/plan_json.hpp"
#include "markup/json_reader.hpp"
#include "os/memory_file.hpp"
#include "rank/own_row.hpp"
#include "render/views.hpp"
#include "targets.hpp"
#include "tasks/journal.hpp"
#include "tasks/task_folder.hpp"
#include "tasks/task_input.hpp"
#include "tasks/task_run.hpp"

namespace locus::fuzz {
namespace {

/// For the readers that take a path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content) : file_{create_memory_file("input")} {
    require(write(file_.number(), content.data(), content.size()) == std::ssize(content),
            "the input can be written to memory");
  }
  std::string path() const { return fmt::format("/proc/self/fd/{}", file_.number()); }

 private:
  Descriptor file_;
};

void simulate(std::string_view task_file, SiteMap site) {
  TaskPool pool{{}};
  pool.add(small_node(), {}, {"n1", "n2"}, std::move(site));
  const MemoryFile file{task_file};
  TaskInput input{file.path(), {.duration = 1}};
  simulate_tasks(input, pool, true, [](const TaskResult& result) {
    require_success([&] { JsonDocument{result_line(result)}; }, "a task's result is JSON");
  });
}

void task_file(std::string_view input) { simulate(input, {}); }

void site_map(std::string_view input) {
  simulate(R"({"command": "a", "ranks": 2, "gpus_per_rank": 0.5})",
           parse_site_map(input, small_node()));
}

void tuning_table(std::string_view input) {
  static const std::string signature = signature_of(small_node());
  look_up_tuning(input, signature, {.nodes = 2, .size = 4});
}

void resume(std::string_view input) {
  const MemoryFile file{input};
  const TaskResult last{.name = "last", .id = TaskId{1}, .status = TaskStatus::rejected};
  {
    Journal first_run{file.path()};
    first_run.repair();
    first_run.append(result_line(last));
  }
  require_success(
      [&] {
        require(Journal{file.path()}.status_of(TaskId{1}) == last.status,
                "a journal keeps what is appended");
      },
      "a repaired journal opens");
}

void timeline(std::string_view input) { to_svg(parse_task_history(input, std::nullopt)); }

void plan_file(std::string_view input) {
  const Plan saved = parse_plan(input);
  exercise_plan(saved);
  const Topology& node = small_node();
  succeeds([&] { locate(saved, [&](std::string_view) -> const Topology& { return node; }); });
  succeeds([&] {
    take_own_row({node, {}, {.local_size = 2}, node.facts().cpus}, {saved, saved.ranks.size()});
  });
}

void packed_task(std::string_view input) {
  const PlacedTask placed = unpack_task(input);
  pack_task(placed.task, placed.plan);
}

}  // namespace

void plan(std::string_view input) { try_each(input, {plan_file, packed_task}); }

void rv1(std::string_view input) {
  const ResourceSet resources = parse_rv1(input);
  const std::string saved = to_json(resources);
  require_success(
      [&] {
        const ResourceSet reopened = parse_rv1(saved);
        require(to_short_text(reopened) == to_short_text(resources) &&
                    reopened.hosts == resources.hosts &&
                    reopened.properties == resources.properties,
                "a written resource set is equal");
      },
      "a written resource set opens");
}

void tasks(std::string_view input) { try_each(input, {task_file, site_map, tuning_table}); }

void journal(std::string_view input) { try_each(input, {resume, timeline}); }

void rank_lines(std::string_view input) {
  const check::JobVerdict verdict =
      check::judge_job(read_rank_lines(input, [](std::string_view) {}), true, {});
  check::verdict_text(verdict, false, 80);
  require_success([&] { JsonDocument{check::verdict_json(verdict)}; }, "a job's verdict is JSON");
}

}  // namespace locus::fuzz
