// A comparison as a forest plot.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/text.hpp"
#include "render/comparison.hpp"
#include "render/svg.hpp"

namespace locus {
namespace {

class ForestPlot {
 public:
  explicit ForestPlot(const Comparison& comparison) : comparison_{comparison} {
    for (const Variant& variant : comparison.variants) {
      left_ = std::max(left_, name_of(variant).width + 16);
      for (const double round : rounds_of(variant)) show(round);
    }
    // A few runs give intervals so wide that all else would be one dot.
    const double room = high_ - low_;
    const double least = low_ - room;
    const double most = high_ + room;
    for (const Variant& variant : comparison.variants) {
      if (!variant.speedup || !variant.speedup->interval) continue;
      show(std::max(std::log(variant.speedup->interval->low), least));
      show(std::min(std::log(variant.speedup->interval->high), most));
    }
    const double margin = (high_ - low_) / 25;
    low_ -= margin;
    high_ += margin;
  }

  svg::Figure draw() const {
    svg::Figure plot = grid(row_height * static_cast<int>(comparison_.variants.size()));
    for (std::size_t at = 0; at < comparison_.variants.size(); ++at) {
      plot.place(row(comparison_.variants[at], comparison_.baseline == at),
                 {0, row_height * static_cast<int>(at)});
    }
    svg::Figure page = svg::headline(
        {join(comparison_.command, " ", shell_word), comparison_caption(comparison_)}, plot.width);
    if (comparison_.has_missed_locus)
      page.add_below(svg::text("The command never reached locus.", svg::heading_font, 400), 4);
    page.add_below(plot, 14);
    page.add_below(legend(), 14);
    return page;
  }

 private:
  static constexpr int row_height = 34;
  static constexpr int axis_width = 440;

  static svg::Figure name_of(const Variant& variant) { return svg::text(variant.name, {}, 280); }
  static svg::Figure round_mark() { return svg::box(4, 4, {.fill = svg::colour::muted}); }
  static svg::Figure ratio_mark(std::string_view colour) {
    return svg::box(10, 10, {.fill = colour, .stroke = svg::colour::paper, .radius = 5});
  }
  static std::string_view colour_of(const Variant& variant) {
    if (variant.verdict() == "faster") return "#0b6bb5";
    return variant.verdict() == "slower" || variant.failure ? "#b8470b" : svg::colour::ink;
  }

  static svg::Figure legend() {
    return svg::flow(
        {svg::keyed(ratio_mark(svg::colour::ink), "ratio"),
         svg::keyed(svg::box(24, 2, {.fill = svg::colour::ink}), "95% interval"),
         svg::keyed(round_mark(), "one round"),
         svg::keyed(svg::box(14, 12, {.fill = svg::colour::shade, .radius = 0}), "within 2%")},
        2 * axis_width, {18, 4});
  }

  Series rounds_of(const Variant& variant) const {
    if (!variant.speedup || !comparison_.baseline) return {};
    return log_speedups(comparison_.variants.at(*comparison_.baseline).figures, variant.figures,
                        comparison_.better);
  }

  void show(double logarithm) {
    low_ = std::min(low_, logarithm);
    high_ = std::max(high_, logarithm);
  }

  int x_of(double logarithm) const {
    const double share = std::clamp((logarithm - low_) / (high_ - low_), 0.0, 1.0);
    return left_ + static_cast<int>(std::lround(share * axis_width));
  }

  /// Round ratios that leave room for their labels, from 1 outwards.
  std::vector<double> ticks() const {
    std::vector<double> ratios{1};
    for (const double ratio : {10., 100., 1e3, 1e6, 2., 4., 3., 1.5, 1.25, 1.1, 1.05, 1.02}) {
      const double inverse = ratio < 4 ? std::round(20 / ratio) / 20 : 1 / ratio;
      for (const double tick : {ratio, inverse}) {
        const auto is_near = [&](double other) {
          return std::abs(x_of(std::log(other)) - x_of(std::log(tick))) < 44;
        };
        if (std::log(tick) > low_ && std::log(tick) < high_ &&
            std::ranges::none_of(ratios, is_near))
          ratios.push_back(tick);
      }
    }
    return ratios;
  }

  svg::Figure grid(int height) const {
    svg::Figure figure;
    figure.place(svg::box(axis_width, height, {.fill = svg::colour::wash, .radius = 0}),
                 {left_, 0});
    const int band = x_of(-std::log(same_within));
    figure.place(svg::box(x_of(std::log(same_within)) - band, height,
                          {.fill = svg::colour::shade, .radius = 0}),
                 {band, 0});
    for (const double tick : ticks()) {
      const int x = x_of(std::log(tick));
      figure.place(svg::path(fmt::format("M{} 0v{}", x, height + 3),
                             {.stroke = svg::colour::rule, .dashed = tick != 1}),
                   {});
      const svg::Figure label =
          svg::text(fmt::format("{:g}", tick), {11, svg::colour::muted, false, true});
      figure.place(label, {x - label.width / 2, height + 5});
    }
    return figure;
  }

  svg::Figure row(const Variant& variant, bool is_baseline) const {
    constexpr int middle = row_height / 2;
    const std::string_view colour = colour_of(variant);
    svg::Figure figure;
    figure.place(name_of(variant), {0, middle - 8});
    for (const double round : is_baseline ? Series{} : rounds_of(variant))
      figure.place(round_mark(), {x_of(round) - 2, middle + 7});
    if (const auto& speedup = variant.speedup) {
      if (speedup->interval) {
        const int start = x_of(std::log(speedup->interval->low));
        figure.place(svg::box(x_of(std::log(speedup->interval->high)) - start, 2, {.fill = colour}),
                     {start, middle - 1});
      }
      figure.place(ratio_mark(colour), {x_of(std::log(speedup->ratio)) - 5, middle - 5});
    }
    const std::string result = fmt::format("{} {}", ratio_text(variant), variant.verdict());
    figure.place(svg::text(is_baseline ? "baseline" : trim(result), {12, colour, true}),
                 {left_ + axis_width + 14, middle - 8});
    return svg::annotated(
        figure, fmt::format("{}\n{}", variant.name,
                            variant.failure ? variant.failure->cause : interval_text(variant)));
  }

  const Comparison& comparison_;
  int left_ = 0;
  /// The axis's ends, as logarithms.
  double low_ = -std::log(same_interval_within);
  double high_ = std::log(same_interval_within);
};

}  // namespace

std::string comparison_svg(const Comparison& comparison) {
  return svg::document(ForestPlot{comparison}.draw());
}

}  // namespace locus
