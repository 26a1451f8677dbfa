#include "reference/cache/layer_feed.hpp"

#include <algorithm>

#include "reference/base/parallel.hpp"

namespace scissorhands {
namespace {

/// One head, and the rows that it has yet to take.
struct Cursor {
  HeadCache* cache;
  const LayerFeed* feed;
  Index head, next_row, end_row;
};

bool share_a_choice(const Cursor& a, const Cursor& b) {
  const PolicyKind& kind = a.cache->kind();
  return &kind == &b.cache->kind() && (a.feed == b.feed || kind.mixes_sequences);
}

/// Asks for the choices that the heads wait for, in as few calls as their policies allow.
void settle(std::vector<Cursor> waiting) {
  std::erase_if(waiting, [](const Cursor& cursor) { return !cursor.cache->awaits_choice(); });
  while (!waiting.empty()) {
    const Cursor first = waiting.front();
    const auto goes_with_first = [&](const Cursor& other) { return share_a_choice(first, other); };
    std::vector<HeadCache*> caches;
    for (const Cursor& cursor : waiting) {
      if (goes_with_first(cursor)) caches.push_back(cursor.cache);
    }
    HeadCache::choose_for(caches);
    std::erase_if(waiting, goes_with_first);
  }
}

}  // namespace

void feed_together(std::span<const LayerFeed> feeds, const Matrix& q, const Matrix& k,
                   const Matrix& v, Matrix& out) {
  std::vector<Cursor> cursors;
  for (const LayerFeed& feed : feeds) {
    for (Index head = 0; head < std::ssize(feed.heads) && feed.rows > 0; ++head) {
      cursors.push_back(
          {&feed.heads[head], &feed, head, feed.first_row, feed.first_row + feed.rows});
    }
  }
  while (!cursors.empty()) {
    const auto advance = [&](Index number) {
      Cursor& cursor = cursors[number];
      const auto own = [&](auto& all) {
        const Index width = all.cols() / std::ssize(cursor.feed->heads);
        return all.block(cursor.next_row, cursor.head * width, cursor.end_row - cursor.next_row,
                         width);
      };
      cursor.next_row += cursor.cache->advance(own(q), own(k), own(v), own(out));
    };
    // A single step is too little work to wake the threads for, and they would then spin on the
    // core that a policy in another process needs.
    if (std::ranges::all_of(cursors, &HeadCache::stops_after_one_step, &Cursor::cache)) {
      for (Index number = 0; number < std::ssize(cursors); ++number) advance(number);
    } else {
      parallel_for(std::ssize(cursors), advance);
    }
    settle(cursors);
    std::erase_if(cursors, [](const Cursor& cursor) { return cursor.next_row == cursor.end_row; });
  }
}

}  // namespace scissorhands
