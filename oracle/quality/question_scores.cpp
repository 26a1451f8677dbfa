#include "oracle/quality/question_scores.hpp"

#include <algorithm>
#include <numeric>

#include "oracle/quality/stopwatch.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/parallel.hpp"
#include "reference/base/random.hpp"
#include "reference/cache/layer_feed.hpp"
#include "reference/text/unicode.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"
#include "reference/transformer/rotation.hpp"

namespace scissorhands {
namespace {

/// What comes before each choice of each question, in order.
std::vector<std::string> contexts_of(const std::vector<Question>& questions,
                                     const std::vector<Question>& examples,
                                     const ChatTemplate* chat) {
  std::string plain_examples;
  Conversation turns;
  for (const Question& example : examples) {
    plain_examples += as_example(example);
    turns.push_back({"user", example.choices[example.gold].context});
    turns.push_back({"assistant", example.choices[example.gold].text});
  }
  std::vector<std::string> contexts;
  std::vector<Conversation> conversations;
  for (const Question& question : questions) {
    for (const Choice& choice : question.choices) {
      if (chat == nullptr) {
        contexts.push_back(plain_examples + choice.context + ' ');
      } else {
        conversations.emplace_back(turns).push_back({"user", choice.context});
      }
    }
  }
  return chat == nullptr ? contexts : chat->up_to_replies(conversations);
}

EncodedChoice encode(const std::string& context, const std::string& choice,
                     const Tokenizer& tokenizer, bool is_chat) {
  const auto ids_of = [&](const std::string& text) {
    return is_chat ? tokenizer.encode(text) : tokenizer.encode_document(text);
  };
  // Trailing white space belongs to the choice.
  const std::string stem = context.substr(0, context.find_last_not_of(" \t\n\r") + 1);
  return {ids_of(context + choice), std::ssize(ids_of(stem)), std::ssize(code_points(choice))};
}

/// The tokens that every context begins with, short of any context's last.
std::vector<Token> common_opening(const std::vector<EncodedQuestion>& questions) {
  std::vector<Token> opening = questions.front().choices.front().tokens;
  for (const EncodedQuestion& question : questions) {
    for (const EncodedChoice& choice : question.choices) {
      const Index alike = std::ranges::mismatch(opening, choice.tokens).in1 - opening.begin();
      opening.resize(std::min(alike, std::max<Index>(0, choice.first_scored - 1)));
    }
  }
  return opening;
}

/// All choices lose the same tokens, so that they still share their context.
void cut_to(EncodedQuestion& question, Index context, Index number) {
  const Index excess = std::max<Index>(0, question.length() - 1 - context);
  for (EncodedChoice& choice : question.choices) {
    if (choice.first_scored <= excess || choice.first_scored >= std::ssize(choice.tokens)) {
      throw InputError("question {}: {}", number,
                       choice.first_scored <= excess && excess > 0
                           ? "a choice is longer than the context; raise --context"
                           : "its context or a choice has no tokens of its own");
    }
    choice.tokens.erase(choice.tokens.begin(), choice.tokens.begin() + excess);
    choice.first_scored -= excess;
  }
}

/// Rows for one forward pass over many questions. Each is a trunk, which its choices have in
/// common, and then a branch for each choice.
class Forest final : public Attention {
 public:
  /// `start` has seen the first `seen` tokens of the choices, which are of one question.
  void add(std::span<const EncodedChoice> choices, std::shared_ptr<const ReferenceAttention> start,
           Index seen) {
    const std::vector<Token>& first = choices.front().tokens;
    most_branches_ = std::max(most_branches_, choices.size());
    Index fork = std::ssize(first);
    for (const EncodedChoice& choice : choices) {
      fork = std::min({fork, std::ranges::mismatch(first, choice.tokens).in1 - first.begin(),
                       std::ssize(choice.tokens) - 1});
    }
    Tree& tree = trees_.emplace_back(Tree{std::move(start), add_rows(first, seen, fork)});
    for (const EncodedChoice& choice : choices) {
      const Index last = std::ssize(choice.tokens) - 1;  // which is scored, but never fed
      const Run branch = tree.branches.emplace_back(add_rows(choice.tokens, fork, last));
      for (Index position = choice.first_scored - 1; position < last; ++position) {
        predicting.push_back(position < fork ? tree.trunk.first + position - seen
                                             : branch.first + position - fork);
        targets.push_back(choice.tokens[position + 1]);
      }
    }
    lengths_.resize(tokens.size(), tree.start->length_of(0));
  }

  Index length_of(Index row) const override { return lengths_[row]; }

  Matrix attend(Index layer, const Matrix& q, const Matrix& k, const Matrix& v) override {
    Matrix out(q.rows(), q.cols());
    std::vector<std::vector<HeadCache>> trunks(trees_.size());
    std::vector<LayerFeed> feeds(trees_.size());
    parallel_for(std::ssize(trees_), [&](Index i) {
      const std::span<const HeadCache> start = trees_[i].start->heads(layer);
      trunks[i] = std::vector(start.begin(), start.end());
      feeds[i] = {trunks[i], trees_[i].trunk.first, trees_[i].trunk.count};
    });
    feed_together(feeds, q, k, v, out);
    // One choice of every question at a time, so that there are never many copies of a trunk.
    for (std::size_t choice = 0; choice < most_branches_; ++choice) {
      std::vector<std::vector<HeadCache>> branches(trees_.size());
      parallel_for(std::ssize(trees_), [&](Index i) {
        feeds[i] = {};
        if (choice >= trees_[i].branches.size()) return;
        branches[i] = std::vector(trunks[i]);
        feeds[i] = {branches[i], trees_[i].branches[choice].first,
                    trees_[i].branches[choice].count};
      });
      feed_together(feeds, q, k, v, out);
    }
    return out;
  }

  std::vector<Token> tokens;
  std::vector<Index> positions;
  // For each token that is scored, choice by choice:
  std::vector<Index> predicting;
  std::vector<Token> targets;

 private:
  struct Run {
    Index first, count;
  };
  struct Tree {
    std::shared_ptr<const ReferenceAttention> start;
    Run trunk;
    std::vector<Run> branches;
  };

  Run add_rows(const std::vector<Token>& sequence, Index from, Index to) {
    const Run run{std::ssize(tokens), to - from};
    for (Index position = from; position < to; ++position) {
      tokens.push_back(sequence[position]);
      positions.push_back(position);
    }
    return run;
  }

  std::vector<Tree> trees_;
  std::vector<Index> lengths_;  // for each row
  std::size_t most_branches_ = 0;
};

bool begins_with(const EncodedQuestion& question, const std::vector<Token>& opening) {
  return !opening.empty() &&
         std::ranges::all_of(question.choices, [&](const EncodedChoice& choice) {
           return choice.first_scored > std::ssize(opening) &&
                  std::equal(opening.begin(), opening.end(), choice.tokens.begin());
         });
}

Index first_best(const std::vector<double>& scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

}  // namespace

const EncodedChoice& EncodedQuestion::longest_choice() const {
  return *std::ranges::max_element(
      choices, {}, [](const EncodedChoice& choice) { return choice.tokens.size(); });
}

bool EncodedQuestion::has_one_prompt_length() const {
  return std::ranges::count(choices, choices.front().prompt_tokens(),
                            &EncodedChoice::prompt_tokens) == std::ssize(choices);
}

CacheRequest with_prompt(CacheRequest request, Index prompt) {
  if (request.prompt_tokens || request.kind().needs_prompt()) request.prompt_tokens = prompt;
  return request;
}

Exam make_exam(const std::vector<Question>& questions, std::vector<Question> pool,
               const Tokenizer& tokenizer, const ExamRequest& request) {
  if (request.shots > std::ssize(pool)) {
    throw InputError("--shots: is {}, but --shot-data has only {} questions", request.shots,
                     pool.size());
  }
  Random random{request.seed};
  for (Index i = 0; i < request.shots; ++i) {
    std::swap(pool[i], pool[i + random.below(std::ssize(pool) - i)]);
  }
  pool.resize(request.shots);
  std::vector<Question> asked;
  std::vector<Index> numbers;  // of those questions in their file
  for (Index i = 0; i < std::ssize(questions) && std::ssize(asked) != request.limit; ++i) {
    if (std::ranges::count(pool, questions[i]) > 0) continue;
    asked.push_back(questions[i]);
    numbers.push_back(i + 1);
  }
  if (asked.empty()) throw InputError("--shots: every question became an example; use fewer");

  Exam exam;
  const std::vector<std::string> contexts = contexts_of(asked, pool, request.chat);
  auto context = contexts.begin();
  for (const Question& question : asked) {
    EncodedQuestion& encoded = exam.questions.emplace_back(EncodedQuestion{.gold = question.gold});
    for (const Choice& choice : question.choices)
      encoded.choices.push_back(
          encode(*context++, choice.text, tokenizer, request.chat != nullptr));
  }
  if (request.shots > 0) exam.opening = common_opening(exam.questions);
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const Index fed = exam.questions[i].length() - 1;
    if (fed > request.context) ++exam.cut;
    exam.context_needed = std::max(exam.context_needed, fed);
    cut_to(exam.questions[i], request.context, numbers[i]);
  }
  return exam;
}

void validate(const CacheRequest& cache, const ModelConfig& model, const Exam& exam) {
  for (const EncodedQuestion& question : exam.questions) {
    for (const EncodedChoice& choice : question.choices) {
      with_prompt(cache, choice.prompt_tokens()).resolve(question.length(), model.layers);
    }
  }
}

QuestionScorer::QuestionScorer(const Checkpoint& model, const Exam& exam,
                               std::span<const CacheRequest> caches)
    : model_(model), exam_(exam), caches_(caches), starts_(caches.size()) {}

std::shared_ptr<const ReferenceAttention> QuestionScorer::start_for(std::size_t setting,
                                                                    Index length, Index prompt,
                                                                    bool opened) {
  const CacheRequest request = with_prompt(caches_[setting], prompt);
  std::vector<Index> budgets;
  for (const CacheOptions& layer : request.resolve(length, model_.config.layers)) {
    if (request.kind().has_budget()) budgets.push_back(layer.budget);
  }
  Start& start = starts_[setting];
  if (opened && start.caches && start.budgets == budgets && start.prompt == request.prompt_tokens &&
      !turns_differently(model_.config, start.caches->length_of(0), length))
    return start.caches;
  auto caches = std::make_shared<ReferenceAttention>(model_.config, request, length);
  if (opened) {
    forward(model_, exam_.opening, 0, *caches);
    start = {budgets, request.prompt_tokens, caches};
  }
  return caches;
}

std::vector<std::vector<std::vector<double>>> QuestionScorer::weigh(
    std::span<const Index> questions) {
  Forest forest;
  for (const Index number : questions) {
    const EncodedQuestion& question = exam_.questions[number];
    const bool opened = begins_with(question, exam_.opening);
    for (std::size_t s = 0; s < caches_.size(); ++s) {
      // Choices whose prompts differ in length are compressed apart, and so share no trunk.
      const bool shares =
          !with_prompt(caches_[s], 1).prompt_tokens || question.has_one_prompt_length();
      const std::size_t together = shares ? question.choices.size() : 1;
      for (std::size_t c = 0; c < question.choices.size(); c += together) {
        forest.add(std::span(question.choices).subspan(c, together),
                   start_for(s, question.length(), question.choices[c].prompt_tokens(), opened),
                   opened ? std::ssize(exam_.opening) : 0);
      }
    }
  }
  const Matrix hidden = forward(model_, forest.tokens, forest.positions, forest);
  const Eigen::VectorXd scores =
      log_probabilities(model_, hidden(forest.predicting, Eigen::all), forest.targets);

  std::vector<std::vector<std::vector<double>>> weights;
  Index next = 0;
  for (const Index number : questions) {
    for (std::vector<double>& sums : weights.emplace_back(caches_.size())) {
      for (const EncodedChoice& choice : exam_.questions[number].choices) {
        const Index count = std::ssize(choice.tokens) - choice.first_scored;
        // In order, so that equal choices tie exactly wherever they stand.
        sums.push_back(std::accumulate(&scores[next], &scores[next] + count, 0.0));
        next += count;
      }
    }
  }
  return weights;
}

std::vector<SweepUnit> QuestionScorer::score(std::span<const Index> questions) {
  Stopwatch clock;
  const auto weights = weigh(questions);
  const double each = clock.lap() / static_cast<double>(questions.size() * caches_.size());
  std::vector<SweepUnit> units;
  for (std::size_t i = 0; i < questions.size(); ++i) {
    const EncodedQuestion& question = exam_.questions[questions[i]];
    SweepUnit& unit = units.emplace_back(SweepUnit{questions[i], 1});
    for (std::vector<double> sums : weights[i]) {
      const Index answer = first_best(sums);
      for (std::size_t c = 0; c < sums.size(); ++c) {
        sums[c] /= static_cast<double>(std::max<Index>(1, question.choices[c].characters));
      }
      unit.scores.push_back({static_cast<double>(answer == question.gold),
                             static_cast<double>(first_best(sums) == question.gold),
                             static_cast<double>(answer == first_best(weights[i][0])), each});
    }
  }
  return units;
}

}  // namespace scissorhands
