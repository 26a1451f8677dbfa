// A subject that runs a whole model, through its table "model".
#pragma once

#include "oracle/contract/model_calls.hpp"
#include "oracle/subjects/subject.hpp"
#include "reference/checkpoint/model_files.hpp"

namespace scissorhands {

struct ModelRun {
  std::vector<CacheSetup> layers;
  Index most_rows = 1;
  Index most_positions = 1;
};

/// Calls throw SubjectFault or Unsupported.
class ModelSubject {
 public:
  /// Has the subject load the model, whose files must all have been fetched. With a `fill` the run
  /// is judged: the subject fills its memory with that byte, guards it, and shows its taps.
  ModelSubject(Subject& subject, const ModelFiles& files, const ModelConfig& config, FloatType type,
               std::optional<std::uint8_t> fill = std::nullopt);

  /// Begins with empty caches. Returns the attention's profile.
  std::string start(ModelRun run);
  std::vector<SequenceResponse> feed(const std::vector<SequenceFeed>& feeds,
                                     const Sampling& sampling = {});
  void reset(Index sequence);

  const ModelConfig& config() const { return config_; }
  const Support& support() const { return subject_.info().support; }
  FloatType type() const { return type_; }
  const ModelArithmetic& arithmetic() const { return arithmetic_; }
  bool checks_memory() const { return checks_memory_; }
  const ModelRun& run() const { return run_; }
  /// The most tokens that a sequence can take in one call before some layer must evict.
  Index room(Index sequence) const;

 private:
  bool is_judged() const { return fill_.has_value(); }
  Message request_for(const std::vector<SequenceFeed>& feeds, const Sampling& sampling) const;
  void add_judged_parts(const Message& answer, const std::vector<SequenceFeed>& feeds, Index rows,
                        std::vector<SequenceResponse>& responses) const;

  Subject& subject_;
  ModelConfig config_;
  FloatType type_;
  std::optional<std::uint8_t> fill_;
  bool checks_memory_ = false;
  ModelArithmetic arithmetic_;
  std::map<TapName, Index> taps_;
  ModelRun run_;
  std::vector<Index> steps_;  // of each sequence
  Index most_steps_ = 0;
};

}  // namespace scissorhands
