// A subject that runs a whole model, through its table "model".
#pragma once

#include "oracle/subjects/stages.hpp"
#include "oracle/subjects/subject.hpp"
#include "reference/checkpoint/model_files.hpp"
#include "reference/transformer/sampling.hpp"

namespace scissorhands {

/// What a subject declares of its arithmetic outside the attention.
struct ModelArithmetic {
  FloatType matrix_type = FloatType::kF32;
  FloatType vector_type = FloatType::kF32;
  bool products_truncate = false;
};

struct ModelRun {
  std::vector<CacheSetup> layers;
  Index most_rows = 1;
  Index most_positions = 1;
};

/// One sequence's part in a call. Without ids, it sits the call out.
struct SequenceFeed {
  std::vector<Token> ids;
  std::vector<Token> targets;  ///< −1 where nothing is scored; may be empty
  std::optional<double> draw;  ///< to choose the next token with
};

struct SequenceResponse {
  std::vector<double> log_probabilities;  ///< of the targets
  Token chosen = -1;
  // If the run is judged:
  Taps taps;
  std::vector<Response> layers;  ///< as for a batch of one, without `out`
};

/// Calls throw SubjectFault or Unsupported.
class ModelSubject {
 public:
  /// Has the subject load the model, whose files must all have been fetched. A judged subject has
  /// its memory filled with `fill` and guarded, and shows its taps.
  ModelSubject(Subject& subject, const ModelFiles& files, const ModelConfig& config, FloatType type,
               bool judged, std::uint8_t fill = 0xFF);

  /// Begins with empty caches. Returns the attention's profile.
  std::string start(ModelRun run);
  std::vector<SequenceResponse> feed(const std::vector<SequenceFeed>& feeds,
                                     const Sampling& sampling = {});
  void reset(Index sequence);

  const ModelConfig& config() const { return config_; }
  FloatType type() const { return type_; }
  const ModelArithmetic& arithmetic() const { return arithmetic_; }
  bool checks_memory() const { return checks_memory_; }
  const ModelRun& run() const { return run_; }
  /// The most tokens that a sequence can take in one call before some layer must evict.
  Index room(Index sequence) const;

 private:
  Message request_for(const std::vector<SequenceFeed>& feeds, const Sampling& sampling) const;
  void add_judged_parts(const Message& answer, const std::vector<SequenceFeed>& feeds, Index rows,
                        std::vector<SequenceResponse>& responses) const;

  Subject& subject_;
  ModelConfig config_;
  FloatType type_;
  bool judged_;
  std::uint8_t fill_;
  bool checks_memory_ = false;
  ModelArithmetic arithmetic_;
  std::map<TapName, Index> taps_;
  ModelRun run_;
  std::vector<Index> steps_;  // of each sequence
  Index most_steps_ = 0;
};

}  // namespace scissorhands
