// Faults that show only from some size on. Most are in a kernel that declares no feature.
#include "proptests/mutants/attend/catalogue.hpp"

namespace scissorhands::toy::attend {
namespace {

constexpr const char* kPlain = "attend-plain";

template <Index count>
void wrap_row_count(Parts& p) {
  p.read_call = [](Call& c) { c.rows %= count; };
}

Faults row_faults() {
  const char* kind = "Rows";
  return {
      {"rows-in-tiles-of-4", kind, "q is indexed by the row's place in a tile of 4",
       [](Parts& p) {
         p.query_offset = [](const Query& q) {
           return q.row.index % 4 * q.call.q_strides[0] + q.head * q.call.q_strides[1];
         };
       },
       kPlain},
      {"rows-6-bits", kind, "the count of rows wraps at 64", wrap_row_count<64>, kPlain},
      {"rows-8-bits", kind, "the count of rows wraps at 256", wrap_row_count<256>, kPlain,
       Tier::kLarge},
  };
}

template <Index count>
void wrap_kv_head(Parts& p) {
  p.kv_head = [](Index head, const Call& c) { return head / c.group() % count; };
}

Faults head_faults() {
  const char* kind = "Heads";
  return {
      {"kv-head-2-bits", kind, "the KV head wraps at 4", wrap_kv_head<4>, kPlain},
      {"kv-head-4-bits", kind, "the KV head wraps at 16", wrap_kv_head<16>, kPlain},
      {"kv-head-5-bits", kind, "the KV head wraps at 32", wrap_kv_head<32>, kPlain, Tier::kLarge},
      {"head-tile-of-16", kind, "a tile of 16 heads crosses a group of 24",
       [](Parts& p) {
         p.kv_head = [](Index head, const Call& c) {
           const Index tile = std::min<Index>(16, c.group());
           return head / tile / ceil_div(c.group(), tile);
         };
       },
       kPlain},
      {"group-of-32", kind, "the mask of a group's lanes is empty from a group of 32 on",
       [](Parts& p) { p.writes = [](const Query& q) { return q.call.group() < 32; }; }, kPlain},
      {"odd-group", kind, "past 4 heads a group goes in pairs, and an odd one loses its last",
       [](Parts& p) {
         p.writes = [](const Query& q) {
           return q.place_in_group() < std::max<Index>(4, q.call.group() / 2 * 2);
         };
       },
       kPlain},
      {"group-past-64", kind, "only 64 heads of a group are written",
       [](Parts& p) { p.writes = [](const Query& q) { return q.place_in_group() < 64; }; }, kPlain,
       Tier::kLarge},
  };
}

template <Index count>
void see_only_first(Parts& p) {
  p.visible = [](const Query& q) { return Range{0, std::min(q.position() + 1, count)}; };
}

Faults length_faults() {
  const char* kind = "Tokens";
  return {
      {"split-of-64-lanes", kind, "past 512 tokens, only 64 elements of the output are merged",
       [](Parts& p) {
         p.finish = [](Answer& answer, const Query& q) {
           if (q.row.length > 512) std::fill(answer.output.begin() + 64, answer.output.end(), 0);
         };
       },
       kPlain},
      {"window-left-on", kind, "a window of 4,096 is always on",
       [](Parts& p) { p.read_call = [](Call& c) { c.window = 4096; }; }, kPlain},
      {"split-edge-4096", kind, "the last token of each full split of 4,096 is lost",
       [](Parts& p) {
         p.mask = [](std::span<float> logits, Index, const Query&) {
           for (std::size_t i = 4096; i < logits.size(); i += 4096) logits[i - 1] = -INFINITY;
         };
       },
       kPlain},
      {"tokens-past-8192", kind, "tokens past 8,192 are lost", see_only_first<8192>, kPlain},
      {"tokens-past-32768", kind, "tokens past 32,768 are lost", see_only_first<32768>, kPlain,
       Tier::kLarge},
      {"tokens-past-131072", kind, "tokens past 131,072 are lost", see_only_first<131072>, kPlain,
       Tier::kLarge},
  };
}

/// Hides the tokens of each page that a later row has at the same place.
void hide_shared_pages(std::span<float> logits, Index, const Query& q) {
  const Call& c = q.call;
  for (Index later = q.row.index + 1; later < c.rows; ++later) {
    for (Index entry = 0; entry < std::min(c.pages_of(q.row.index), c.pages_of(later)); ++entry) {
      if (c.table[q.row.index * c.table_width + entry] != c.table[later * c.table_width + entry])
        continue;
      const auto rest = logits.subspan(entry * c.page_size);
      std::fill_n(rest.begin(), std::min<Index>(c.page_size, std::ssize(rest)), -INFINITY);
    }
  }
}

template <Index count>
void wrap_page(Parts& p) {
  p.locate = [](Address& address, const Call&) { address.page %= count; };
}

Faults page_faults() {
  const char* kind = "Pages";
  return {
      {"page-8-bits", kind, "page numbers wrap at 256", wrap_page<256>, kPlain},
      {"page-16-bits", kind, "page numbers wrap at 65,536", wrap_page<65536>, kPlain, Tier::kLarge},
      {"slot-16-bits", kind, "slot numbers wrap at 65,536",
       [](Parts& p) {
         p.locate = [](Address& address, const Call& c) {
           const Index slot = (address.page * c.page_size + address.slot) % 65536;
           address = {slot / c.page_size, slot % c.page_size};
         };
       },
       kPlain, Tier::kLarge},
      {"page-has-one-owner", kind, "a page that two rows share counts for one of them",
       [](Parts& p) { p.mask = hide_shared_pages; }, kPlain},
      {"run-taken-on-trust", kind, "a row of 64 pages whose ends fit one run is read as one",
       [](Parts& p) {
         p.page = [](const Call& c, Index row, Index entry) -> Index {
           const std::int32_t* pages = c.table + row * c.table_width;
           const Index last = c.pages_of(row) - 1;
           return last >= 63 && pages[last] - pages[0] == last ? pages[0] + entry : pages[entry];
         };
       },
       kPlain},
      {"wide-table", kind, "the table is taken to be at most 32 entries wider than needed",
       [](Parts& p) {
         p.read_call = [](Call& c) {
           const Index longest = std::max_element(c.lengths, c.lengths + c.rows) - c.lengths;
           c.table_width = std::min<Index>(c.table_width, c.pages_of(longest) + 32);
         };
       },
       kPlain},
  };
}

bool has_common_prefix(const Call& c) {
  const Index pages = ceil_div(256, c.page_size);
  for (Index row = 0; row < c.rows; ++row) {
    if (c.lengths[row] <= 256 ||
        !std::equal(c.table, c.table + pages, c.table + row * c.table_width))
      return false;
  }
  return c.rows >= 8;
}

Faults faults_where_two_meet() {
  const char* kind = "Pairs";
  return {
      {"long-rows-lack-v-scale", kind, "past 2,048 tokens, the scale of V is left out",
       [](Parts& p) {
         p.finish = [](Answer& answer, const Query& q) {
           if (q.row.length <= 2048 || q.call.v_scale == nullptr) return;
           if (q.call.kv_scales == SH_SCALES_TOKEN) return;
           for (float& y : answer.output) y /= q.call.v_scale[0];
         };
       }},
      {"fast-path-straddles", kind,
       "at D = 128, past 1,024 tokens, 8 heads of a group of 12 read one KV head",
       [](Parts& p) {
         p.kv_head = [](Index head, const Call& c) {
           const bool is_fast = c.head_dim == 128 && c.group() > 4 && c.group() % 4 == 0 &&
                                *std::max_element(c.lengths, c.lengths + c.rows) > 1024;
           return (is_fast ? head / 8 * 8 : head) / c.group();
         };
       },
       kPlain},
      {"cascade-lacks-cap", kind, "if 8 rows share 256 tokens, the cap is left out",
       [](Parts& p) { p.read_call = [](Call& c) { c.cap = has_common_prefix(c) ? 0 : c.cap; }; }},
      {"many-rows-lack-window", kind, "past 32 rows, the window is ignored",
       [](Parts& p) { p.read_call = [](Call& c) { c.window = c.rows > 32 ? 0 : c.window; }; }},
      {"wide-groups-share-sinks", kind, "heads past the 16th of a group take the first ones' sinks",
       [](Parts& p) {
         p.sink = [](const Query& q) {
           return q.call.sink_logits[q.head - q.place_in_group() / 16 * 16];
         };
       }},
  };
}

}  // namespace

Faults size_faults() {
  return joined(
      {row_faults(), head_faults(), length_faults(), page_faults(), faults_where_two_meet()});
}

}  // namespace scissorhands::toy::attend
