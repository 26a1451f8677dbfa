// An implementation under test, running in a worker.
#pragma once

#include <memory>

#include "oracle/contract/reach.hpp"
#include "oracle/host/virtual_gpu.hpp"
#include "oracle/subjects/pages.hpp"
#include "oracle/subjects/subject_info.hpp"
#include "oracle/subjects/worker_process.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {

/// The subject cannot run on this machine.
struct NoDevice : Unavailable {
  using Unavailable::Unavailable;
};

/// Something else keeps the subject from running here: the virtual GPU lacks an instruction or a
/// call, the subject is not built for that GPU, or an import fails. That says nothing of whether
/// the subject is right.
struct Obstacle : Unavailable {
  using Unavailable::Unavailable;
};

/// The fields of an sh_cache_config, for any request that carries one.
Message describe(const CacheSetup& setup);

/// It runs one case at a time. Calls throw SubjectFault, Unsupported or Obstacle.
class Subject {
 public:
  /// `name` is "auto", "cuda", "emulated", LIBRARY[#VARIANT], FILE.py[#NAME], or fd:N for a worker
  /// that is already at the other end of that socket. Throws NoDevice, Obstacle or
  /// InputError. A library built with a sanitizer needs a `worker` that has it too. With a
  /// `virtual_gpu`, the subject's kernels run on that card.
  static Subject open(const std::string& name, Seconds timeout = Seconds(30),
                      const std::optional<Path>& worker = std::nullopt,
                      const std::optional<std::string>& virtual_gpu = std::nullopt);

  /// The same subject in a worker of its own.
  Subject another() const;

  const SubjectInfo& info() const { return info_; }
  /// Bytes that change whenever the subject is rebuilt or edited.
  std::string identity() const;
  /// Has it judged by `profile`, in place of all that it declares; or by its own again.
  void assume_profile(const std::optional<std::string>& profile);
  std::optional<std::string> assumed_profile() const;
  TimeLimits& limits() { return limits_; }
  /// What the virtual GPU has seen since this was last called.
  VirtualRun take_virtual_run();
  /// Throws Obstacle if the subject has the virtual GPU, and has never used it.
  void require_use_of_virtual_gpu() const;

  /// Begins a case, and returns the profile that holds for it.
  std::string create(const CacheSetup& setup);
  /// For a kernel that only attends. Throws Unsupported for rows that it has not declared.
  AttentionAnswer attend(const AttentionCall& call);
  /// The pools, views and buffers that the calls of this case have had.
  const Reach& placed() const { return placed_; }
  /// These two are for a whole cache.
  Response feed(const Feed& feed);
  void reset(Index sequence);
  /// For a compression and a selection. They throw Unsupported for sizes that it has not declared.
  Chosen choose(const PromptCall& call);
  Chosen choose(const SelectionCall& call);
  /// Ends the case.
  void destroy();

  /// Throws Unsupported unless the subject says that it takes `setup`.
  void require_support(const CacheSetup& setup) const;

  /// A subject may decline any request but a step. A long job, such as loading a model, has half
  /// an hour.
  enum class RequestKind { kStep, kSetUp, kLongJob };
  /// Sends any request, such as one for the tables "model" and "bench".
  /// The time limit is multiplied by `patience`.
  Message ask(Message request, RequestKind kind = RequestKind::kStep, double patience = 1);

  /// Ends the worker, whose memory may be corrupt; the next request starts a new one. A worker
  /// stays if its last answer said that it is sound, or if it is behind fd:N and so cannot be
  /// replaced.
  void discard_worker();
  /// Ends even a sound worker, so that nothing is left of earlier calls. False if it is behind
  /// fd:N.
  bool renew_worker();

 private:
  Subject(std::vector<std::string> command, Seconds timeout, std::optional<std::string> card);
  /// Takes the greeting of `worker_`, or of a new one.
  void meet(const std::string& name);
  Message start_worker();
  Message exchange(Message request, RequestKind kind, double patience);
  bool is_plugin() const;

  std::vector<std::string> command_;  // ends in the file and the variant; empty for fd:N
  TimeLimits limits_;
  std::optional<std::string> card_;
  int virtual_threads_;
  VirtualRun virtual_run_;
  bool has_used_virtual_gpu_ = false;
  SubjectInfo info_;
  std::unique_ptr<Worker> worker_;
  bool worker_is_sound_ = false;
  std::string declared_profile_;
  CacheSetup setup_;
  Paging paging_;
  Reach placed_;
  std::vector<Index> steps_;  // of each sequence
  Index most_steps_ = 0;
};

}  // namespace scissorhands
