// A sweep's units for a multiple-choice task.
#pragma once

#include <memory>

#include "oracle/quality/sweep.hpp"
#include "reference/checkpoint/checkpoint.hpp"
#include "reference/text/tasks.hpp"
#include "reference/text/tokenizer.hpp"

namespace scissorhands {

class ReferenceAttention;

struct EncodedChoice {
  std::vector<Token> tokens;  ///< the examples, the context and the choice
  Index first_scored = 1;
  Index characters = 0;  ///< of the choice's text
};

struct EncodedQuestion {
  std::vector<EncodedChoice> choices;
  Index gold = 0;

  /// Of its longest choice. A budget in percent is a share of this, for all of its choices.
  Index length() const;
};

struct Exam {
  std::vector<Token> opening;  ///< of the examples; what questions that were not cut begin with
  std::vector<EncodedQuestion> questions;
};

struct ExamRequest {
  Index shots = 0;
  std::uint64_t seed = 0;  ///< chooses the examples, which are the same for every question
  std::optional<Index> limit;
  Index context = 2048;  ///< a longer prompt keeps its last tokens
};

/// Draws the examples from `pool`. A question that is one of them is left out.
Exam make_exam(const std::vector<Question>& questions, std::vector<Question> pool,
               const Tokenizer& tokenizer, const ExamRequest& request);

/// Runs the examples once for each budget, so it is fastest on questions in order of length.
class QuestionScorer {
 public:
  QuestionScorer(const Checkpoint& model, const Exam& exam, std::span<const CacheRequest> caches);

  /// [question, setting, choice]: the summed log-probability of each choice.
  std::vector<std::vector<std::vector<double>>> weigh(std::span<const Index> questions);
  /// Agreement is with the first of the caches.
  std::vector<SweepUnit> score(std::span<const Index> questions);

 private:
  /// The caches after the opening, or empty ones.
  struct Start {
    std::vector<Index> budgets;
    std::shared_ptr<const ReferenceAttention> caches;
  };
  std::shared_ptr<const ReferenceAttention> start_for(std::size_t setting, Index length,
                                                      bool opened);

  const Checkpoint& model_;
  const Exam& exam_;
  std::span<const CacheRequest> caches_;
  std::vector<Start> starts_;  // the latest for each setting
};

}  // namespace scissorhands
