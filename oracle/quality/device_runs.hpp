// Scoring and generating with a subject's decoder in place of the reference.
#pragma once

#include "oracle/quality/perplexity.hpp"
#include "oracle/subjects/model_subject.hpp"
#include "reference/transformer/generate.hpp"

namespace scissorhands {

/// Throws InputError, by name, for a policy or a prompt that only the reference has.
void require_on_device(const Support& support, const CacheRequest& cache);

struct DeviceRequest {
  CacheRequest cache;
  Index batch = 1;  ///< windows that run side by side
  std::vector<std::string> tuning;
};

/// How windows are cut into calls, and who hears of them.
class WindowVisitor {
 public:
  virtual ~WindowVisitor() = default;

  /// The most tokens that any call gives one sequence.
  virtual Index longest_feed() const = 0;
  /// The most that `sequence` may take in the call numbered `call`; 0 if it sits that one out.
  virtual Index limit(Index /*call*/, Index /*sequence*/) const { return longest_feed(); }
  /// How that call chooses next tokens, if it does.
  virtual std::optional<Sampling> sampling(Index /*call*/) const { return std::nullopt; }
  virtual double draw(Index /*call*/, Index /*sequence*/) const { return 0; }

  virtual void begin(Index /*sequence*/, const Window& /*window*/, const std::string& /*profile*/) {
  }
  virtual void visit(Index sequence, const SequenceFeed& feed, const Sampling& sampling,
                     SequenceResponse response) = 0;
  virtual void end(Index /*sequence*/) {}
};

/// Feeds every window, with its scored tokens as targets. Windows with the same budgets share a
/// batch, and when one ends the next takes its place.
void run_windows(ModelSubject& subject, std::span<const Window> windows,
                 const DeviceRequest& request, WindowVisitor& visitor);

/// The likelihood that the subject gave to the targets of one feed.
Likelihood likelihood_of(const SequenceFeed& feed, const SequenceResponse& response);

/// Returns a likelihood for each window.
std::vector<Likelihood> score(ModelSubject& subject, std::span<const Window> windows,
                              const DeviceRequest& request);

/// With the reference's draws, so a seed gives the same text until rounding tips a choice.
std::vector<Token> generate(ModelSubject& subject, const GenerationRequest& request,
                            const std::function<void(Token)>& on_token);

}  // namespace scissorhands
