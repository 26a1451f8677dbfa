// The variants of the toy compression.
#include <bit>

#include "proptests/mutants/choices/catalogue.hpp"

namespace scissorhands::toy::choices {
namespace {

void reorder(Parts& p, const char* policy) {
  p.policy = policy;
  p.compressor.reorders = true;
  p.compressor.newest_wins_ties = false;
}

float cut_to_tf32(float x) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) & 0xFFFFE000U);
}

void use_tf32(Parts& p) {
  p.policy = "keydiff";
  p.compressor.multiply = [](float a, float b) { return cut_to_tf32(a) * cut_to_tf32(b); };
  p.compressor.square = [](float x) { return cut_to_tf32(x) * cut_to_tf32(x); };
}

void store_in_16_bits(Parts& p) { p.compressor.store = narrowed; }

void narrow(Parts& p, const char* policy) {
  p.policy = policy;
  store_in_16_bits(p);
}

std::vector<Fault> attention_faults() {
  return {
      {"snapkv-protects-by-best", "snapkv-reordered",
       "Protection is only the best score, so it can lose a tie",
       [](Parts& p) { p.compressor.protect = [](float best) { return best; }; }, 2},
      {"snapkv-over-age", "snapkv", "The sum over the window is divided by a token's whole age",
       [](Parts& p) {
         p.compressor.votes = [](Index position, const Prompt& prompt) {
           return prompt.tokens - position;
         };
       },
       4},
      {"snapkv-heads-ungrouped", "snapkv", "KV head h takes the scores of query head h",
       [](Parts& p) {
         p.compressor.voter = [](Index kv_head, Index, const Config&) { return kv_head; };
       },
       3},
      {"snapkv-unmasked", "snapkv", "The window's queries see later keys",
       [](Parts& p) {
         p.compressor.keys_seen = [](Index, const Prompt& prompt) { return prompt.tokens; };
       }},
      {"snapkv-blind-to-self", "snapkv", "A query does not see its own key",
       [](Parts& p) { p.compressor.keys_seen = [](Index query, const Prompt&) { return query; }; }},
      {"snapkv-pools-window", "snapkv", "The pool reaches into the protected tokens",
       [](Parts& p) {
         p.compressor.pooled = [](Index centre, const Prompt& prompt) {
           return std::pair(std::max<Index>(0, centre - prompt.pool / 2),
                            std::min(centre + prompt.pool / 2 + 1, prompt.tokens));
         };
       }},
      {"snapkv-pools-in-tiles", "snapkv", "The pool stops at each 1,024th token",
       [](Parts& p) {
         p.compressor.pooled = [](Index centre, const Prompt& prompt) {
           const auto [first, end] = Compressor{}.pooled(centre, prompt);
           const Index tile = centre / 1024 * 1024;
           return std::pair(std::max(first, tile), std::min(end, tile + 1024));
         };
       }},
      {"snapkv-unpadded", "snapkv", "At the ends, the pool's mean leaves out the zeros",
       [](Parts& p) { p.compressor.pads_with_zeros = false; }},
      {"snapkv-stores16", "snapkv", "Scores are kept in 16 bits, undeclared", store_in_16_bits},
      {"adakv-even", "adakv", "Every head keeps as many",
       [](Parts& p) { p.compressor.safe = [](const Prompt& prompt) { return prompt.keep; }; }},
      {"adakv-unsafe", "adakv", "No head has a safe share",
       [](Parts& p) { p.compressor.safe = [](const Prompt&) -> Index { return 0; }; }},
      {"adakv-safe-rounded-up", "adakv", "The safe share is ⌈keep/5⌉",
       [](Parts& p) {
         p.compressor.safe = [](const Prompt& prompt) { return (prompt.keep + 4) / 5; };
       }},
  };
}

std::vector<Fault> key_faults() {
  return {
      {"knorm-l1", "knorm", "The norm sums the elements' sizes",
       [](Parts& p) { p.compressor.square = [](float x) { return std::abs(x); }; }},
      {"knorm-squares-overflow", "knorm-scores16", "A square beyond fp16's range is infinite",
       [](Parts& p) {
         p.compressor.square = [](float x) { return x * x > 65504 ? INFINITY : x * x; };
       }},
      {"knorm-stores16", "knorm", "Norms are kept in 16 bits, undeclared", store_in_16_bits},
      {"knorm-keeps-first", "knorm", "The first token always stays",
       [](Parts& p) {
         p.compressor.amend = [](std::vector<Ranked>& tokens) { tokens[0].score = 1; };
       }},
      {"keydiff-raw-mean", "keydiff", "The mean is of the keys as they are",
       [](Parts& p) { p.compressor.averages_unit_keys = false; }},
      {"keydiff-unguarded", "keydiff", "A key of zeros is divided by its norm",
       [](Parts& p) { p.compressor.guard = [](float norm) { return norm; }; }},
      {"keydiff-adds-epsilon", "keydiff", "10⁻⁶ is added to each norm",
       [](Parts& p) { p.compressor.guard = [](float norm) { return norm + 1e-6F; }; }},
      {"keydiff-mean-of-4096", "keydiff", "The mean is of the first 4,096 keys",
       [](Parts& p) {
         p.compressor.averaged_keys = [](Index tokens) { return std::min<Index>(tokens, 4096); };
       }},
  };
}

}  // namespace

std::vector<CorrectVariant> correct_compressions() {
  return {
      {"snapkv", "strict", [](Parts& p) { p.policy = "snapkv"; }},
      {"snapkv-reordered", "strict", [](Parts& p) { reorder(p, "snapkv"); }},
      {"snapkv-scores16", "scores16", [](Parts& p) { narrow(p, "snapkv"); }},
      {"adakv", "strict", [](Parts& p) { p.policy = "adakv"; }},
      {"adakv-reordered", "strict", [](Parts& p) { reorder(p, "adakv"); }},
      {"adakv-scores16", "scores16", [](Parts& p) { narrow(p, "adakv"); }},
      {"knorm", "strict", [](Parts& p) { p.policy = "knorm"; }},
      {"knorm-reordered", "strict", [](Parts& p) { reorder(p, "knorm"); }},
      {"knorm-scores16", "scores16", [](Parts& p) { narrow(p, "knorm"); }},
      {"keydiff", "strict", [](Parts& p) { p.policy = "keydiff"; }},
      {"keydiff-reordered", "strict", [](Parts& p) { reorder(p, "keydiff"); }},
      {"keydiff-scores16", "scores16", [](Parts& p) { narrow(p, "keydiff"); }},
      {"keydiff-tf32", "tf32", use_tf32},
  };
}

std::vector<Fault> compression_faults() {
  return joined<Fault>({attention_faults(), key_faults()});
}

}  // namespace scissorhands::toy::choices
