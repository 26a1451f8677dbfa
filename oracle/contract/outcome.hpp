// The result of judging: a verdict, the first failure, and how much was judged.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "oracle/contract/evidence.hpp"
#include "oracle/contract/reach.hpp"
#include "oracle/contract/virtual_run.hpp"
#include "reference/base/types.hpp"
#include "reference/base/verdict.hpp"

namespace scissorhands {

struct Failure {
  enum class Kind {
    kOutput,        ///< outside the bound
    kEviction,      ///< not admissible
    kHeld,          ///< the wrong number of tokens, or ones that cannot be there
    kQuantisation,  ///< a code, scale or minimum that no correct quantiser gives
    kMemory,        ///< a write outside a buffer
    kCrash,
    kHang,
    kError,  ///< the subject reported one
    kStage,  ///< of a whole model, outside the attention
    kLse,    ///< a log-sum-exp outside its bound
  };
  Kind kind = Kind::kOutput;
  std::string message;
  Index step = 0;  ///< from 1; 0 if it came before the first
  std::optional<Index> sequence;
  std::optional<Index> head;  ///< the query head for an output or an LSE, and else the KV head
  std::optional<Index> element;
  std::optional<Index> position;  ///< of the token at fault
  std::optional<double> expected;
  std::optional<double> actual;
  std::optional<Index> layer;
  std::optional<std::string> stage;  ///< of a whole model
  std::optional<Index> query;        ///< its index in a row that has several
  std::string place;  ///< as in "row 2, of 70 scores", where steps and sequences would not say it
  bool has_huge_score = false;  ///< one of the two tokens has a score that is too large for fp16
  Ranking ranking;              ///< of a wrong eviction
  ErrorMap errors;              ///< of a whole model, whose run is not repeated to make one

  /// After such a failure the oracle still knows what the subject holds, and so can judge on.
  bool is_of_output() const { return kind == Kind::kOutput || kind == Kind::kLse; }
};
std::string_view name(Failure::Kind kind);

/// How much was judged, and how close it came.
struct Tally {
  Index steps = 0;            ///< over all sequences
  Index evictions = 0;        ///< over all heads; also the choices for a prompt or a row
  Index undetermined = 0;     ///< evictions for which another choice would have passed too
  double allowance_used = 0;  ///< the largest share of the output bound
  Reach reach;
  VirtualRun virtual_run;

  Tally& operator+=(const Tally& other);
  double undetermined_share() const;
};

struct Outcome {
  Verdict verdict = Verdict::kPass;
  Tally tally;
  std::optional<Failure> failure;  ///< with kFail
  std::string reason;              ///< with kUnsupported or kNotRun

  /// The subject could not run the case here. Without a reason, "not run" is only a case that was
  /// left to another shard.
  bool met_obstacle() const { return verdict == Verdict::kNotRun && !reason.empty(); }
};

}  // namespace scissorhands
