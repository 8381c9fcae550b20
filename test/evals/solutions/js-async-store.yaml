src/visits.mjs: |
  export async function visit(store, page) {
    const count = ((await store.get(page)) ?? 0) + 1;
    await store.set(page, count);
    return count;
  }
src/report.mjs: |
  const countsOf = (store, pages) => Promise.all(pages.map((page) => store.get(page)));

  export async function busyPages(store, pages, least) {
    const counts = await countsOf(store, pages);
    return pages.filter((_, index) => counts[index] >= least);
  }

  export async function totalVisits(store, pages) {
    return (await countsOf(store, pages)).reduce((sum, count) => sum + (count ?? 0), 0);
  }
