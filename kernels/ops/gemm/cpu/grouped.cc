#include <algorithm>
#include <vector>

#include "kernels/ops/gemm/cpu/kernels.h"

namespace kw::cpu {

// Which kernel a group gets depends on group_ends, which sizing a workspace may not read. So the
// groups use the scratch memory of their threads, and the workspace is empty.
void EachGroup::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  if (arena.counting()) return;
  GroupedMatmul::CheckGroupEnds(args, args.group_ends);
  if (args.n == 0) return;
  std::vector<Product> groups;
  double cost = 0;
  for (int64_t group = 0, first = 0; group < args.groups; first = args.group_ends[group++]) {
    if (args.group_ends[group] == first) continue;
    groups.push_back(GroupedMatmul::RowsOf(args, group, first, args.group_ends[group] - first));
    cost += CostOf(groups.back());
  }
  std::stable_sort(groups.begin(), groups.end(), [](auto& a, auto& b) { return a.m > b.m; });

  // The choice is made for one thread, so that the count changes no bit.
  const kw_launch alone = {sizeof alone, nullptr, 1, {}, nullptr, nullptr, 0, 0};
  const auto run = [&](const Product& group, const kw_launch& threads) {
    const Gemm::Args product(group);
    Registry::Get().Choose<Gemm>(product, alone).Run(product, threads);
  };
  // Groups that are too large to balance take all the threads in turn; the rest take one each.
  const Team team(launch, cost);
  const kw_launch together = {
      sizeof together, nullptr, team.threads(), launch.pool, nullptr, nullptr, 0, 0};
  auto next = groups.begin();
  for (; next != groups.end() && CostOf(*next) * 2 * team.threads() > cost; ++next) {
    run(*next, together);
  }
  team.For(groups.end() - next, [&](int64_t group, int) { run(next[group], alone); });
}

}  // namespace kw::cpu
