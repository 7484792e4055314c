#include "core/text.hpp"

#include <gmock/gmock.h>

#include "locus/core/environment.hpp"
#include "locus/core/pci_address.hpp"

namespace locus::test {
namespace {

using testing::ElementsAre;

TEST(PciAddress, IsTheSameInEverySpelling) {
  const PciAddress address{0, 0x3b, 0, 1};
  for (const char* text : {"0000:3b:00.1", "00000000:3B:00.1", "3b:00.1"}) {
    EXPECT_EQ(PciAddress::parse(text), address) << text;
  }
  EXPECT_EQ(address.to_nvml_string(), "00000000:3B:00.1");
  EXPECT_EQ(PciAddress::parse("10000:00:04.0")->to_string(), "10000:00:04.0");
}

TEST(PciAddress, RefusesOtherText) {
  for (const char* text :
       {"", "3b", "3b.0", "0000:3b:00", "0000:3b:20.0", "0000:3b:00.8", "1:2:3:4.0"}) {
    EXPECT_EQ(PciAddress::parse(text), std::nullopt) << text;
  }
}

TEST(NaturalOrder, ComparesNumbersByValue) {
  std::vector<std::string> names{"mlx5_10", "mlx5_2", "ib0", "mlx5", "mlx4_11"};
  std::ranges::sort(names, natural_less);
  EXPECT_THAT(names, ElementsAre("ib0", "mlx4_11", "mlx5", "mlx5_2", "mlx5_10"));
  EXPECT_TRUE(natural_less("n19", "n100"));
  EXPECT_FALSE(natural_less("n100", "n100"));
}

TEST(Quote, KeepsTerminalCodesAndLongTextOutOfMessages) {
  EXPECT_EQ(quote("a\x1b[2J\n"), "'a?[2J?'");
  EXPECT_LT(quote(std::string(10'000, 'x')).size(), 200U);
}

TEST(Environment, TellsEmptyFromUnset) {
  const std::array<const char*, 5> entries{"A=", "B=x=y", "B=later", "C=1", nullptr};
  const Environment environment =
      Environment::from_entries(entries.data()).with({{"C", std::nullopt}, {"D", "2"}});
  EXPECT_EQ(environment.get("A"), "");
  EXPECT_THAT(environment.entries(), ElementsAre("A=", "B=x=y", "D=2"));
}

}  // namespace
}  // namespace locus::test
