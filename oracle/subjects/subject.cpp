#include "oracle/subjects/subject.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "oracle/contract/fields.hpp"
#include "oracle/host/installation.hpp"
#include "oracle/subjects/answers.hpp"
#include "oracle/subjects/attend_request.hpp"
#include "oracle/subjects/choice_requests.hpp"
#include "oracle/worker/structs.hpp"
#include "reference/base/environment.hpp"
#include "reference/base/parallel.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

// Starting CUDA, or Python, can take far longer than any call.
constexpr Seconds kTimeToStart{120};
constexpr Seconds kTimeForLongJob{1800};

constexpr std::string_view kSocketPrefix = "fd:";

// Workers that run side by side keep the cores busy. A few threads each help with the last cases.
constexpr int kMostVirtualThreadsOfTwin = 4;

/// The library of the subject "cuda" or "emulated".
Path own_library(const std::string& name, bool is_virtual) {
  if (name == "emulated" && is_virtual) {
    throw InputError(
        "emulated runs on the CPU executor, so nothing would run on the virtual GPU; use cuda, or "
        "leave out --virtual-gpu");
  }
  const Path library = library_file(name + (is_virtual ? "-virtual.so" : ".so"));
  std::error_code missing;
  if (name == "emulated" || std::filesystem::exists(library, missing)) return library;
  constexpr const char* kAbsence = "this build has no subject cuda, which needs the CUDA toolkit";
  if (is_virtual) throw Obstacle("{}; build it again with nvcc on the PATH", kAbsence);
  throw NoDevice("no CUDA device can be used: {}", kAbsence);
}

/// The command that starts a worker for the file that `name` gives.
std::vector<std::string> command_for(const std::string& name, const std::optional<Path>& worker,
                                     bool is_virtual) {
  const Path program = worker.value_or(library_file("worker"));
  if (const std::string own = name.substr(0, name.find('#')); own == "cuda" || own == "emulated")
    return {program, own_library(own, is_virtual), own == name ? "" : name.substr(own.size() + 1)};
  std::error_code missing;
  const auto mark = std::filesystem::exists(name, missing) ? std::string::npos : name.rfind('#');
  const Path file = name.substr(0, mark);
  if (!std::filesystem::is_regular_file(file, missing)) {
    throw InputError("{} is not auto, cuda, emulated or the path of a library or a Python file",
                     quote(name));
  }
  const std::string variant = mark == std::string::npos ? "" : name.substr(mark + 1);
  if (file.extension() != ".py" || worker)
    return {program, std::filesystem::absolute(file), variant};
  return {environment("SCISSORHANDS_PYTHON", "python3"), library_file("worker.py"),
          std::filesystem::absolute(file), variant};
}

/// A large call is no hang, so it gets up to 16 times the time limit of a small one.
double patience_for(Index query_heads, Index tokens) {
  constexpr double kHeadsOfSmallCall = 256;
  constexpr double kLogitsOfSmallCall = 1 << 15;
  const auto heads = static_cast<double>(query_heads);
  return std::clamp(
      std::max(heads / kHeadsOfSmallCall, heads * static_cast<double>(tokens) / kLogitsOfSmallCall),
      1.0, 16.0);
}

/// Throws Unsupported if there is an objection.
void require_taken(const std::optional<std::string>& objection) {
  if (objection) throw Unsupported("the subject does not take " + *objection);
}

/// Tells a plug-in that declined `verb` where it may do so.
std::string advice_on_declining(std::string_view verb) {
  const bool is_of_cache = verb == "feed" || verb == "reset";
  return fmt::format(
      "; a case cannot be declined once it has begun, so rule it out in sh_support, or return "
      "SH_UNSUPPORTED from {}",
      verb.starts_with("model ") ? "start"
      : is_of_cache              ? "create"
                                 : "the table's accept");
}

/// Throws what the answer's status stands for, unless that is "ok".
void require_ok(const Message& answer, std::string_view verb, Subject::RequestKind kind,
                bool is_plugin) {
  using enum SubjectFault::Kind;
  const std::string_view status = answer["status"];
  if (status == "ok") return;
  const std::string message(answer["message"]);
  if (status == "no device") throw NoDevice("{}", message);
  if (status == "not run") throw Obstacle("{}", message);
  if (status == "hang") throw SubjectFault(kHang, message);
  if (status == "stray write") throw SubjectFault(kStrayWrite, message);
  if (status == "no room") throw Unsupported(message);
  // Declining is for set-up alone: later it would let a subject skip the steps that it gets wrong.
  if (status == "unsupported" && kind != Subject::RequestKind::kStep) throw Unsupported(message);
  const std::string advice = status == "unsupported" && is_plugin ? advice_on_declining(verb) : "";
  throw SubjectFault(kError, fmt::format("{} failed: {}{}", verb, message, advice));
}

}  // namespace

Message describe(const CacheSetup& setup) {
  Message request{{"tuning", fmt::format("{}", fmt::join(setup.tuning, "\n"))}};
  put_members(request, config_of(setup));
  return request;
}

Subject::Subject(std::vector<std::string> command, Seconds timeout, std::optional<std::string> card)
    : command_(std::move(command)),
      limits_(timeout, card.has_value()),
      card_(std::move(card)),
      virtual_threads_(thread_count()) {}

Subject Subject::open(const std::string& name, Seconds timeout, const std::optional<Path>& worker,
                      const std::optional<std::string>& virtual_gpu) {
  if (name == "auto" && virtual_gpu) return open("cuda", timeout, worker, virtual_gpu);
  if (name == "auto") {
    try {
      return open("cuda", timeout, worker);
    } catch (const NoDevice& absence) {
      Subject subject = open("emulated", timeout, worker);
      subject.info_.note = fmt::format("{}; using the subject 'emulated'", absence.what());
      return subject;
    }
  }
  const bool is_socket = name.starts_with(kSocketPrefix);
  Subject subject(
      is_socket ? std::vector<std::string>() : command_for(name, worker, virtual_gpu.has_value()),
      timeout, virtual_gpu);
  if (is_socket) {
    subject.worker_ = std::make_unique<Worker>(
        static_cast<int>(parse_integer(name.substr(kSocketPrefix.size()), name, 3)));
  }
  subject.meet(name);
  return subject;
}

void Subject::meet(const std::string& name) {
  const auto refusal = [&](std::string_view cause) {
    return InputError("{} cannot be loaded: {}", name, cause);
  };
  try {
    const Message hello = start_worker();
    if (hello["status"] == "no device") throw NoDevice("{}", hello["message"]);
    if (hello["status"] == "not run") throw Obstacle("{}", hello["message"]);
    if (hello["status"] != "ok") throw InputError("{}", hello["message"]);
    info_ = read_greeting(hello);
    if (info_.virtual_gpu != card_)
      throw InputError("its worker does not run on the card that --virtual-gpu names");
  } catch (const SubjectFault& fault) {
    throw refusal(fault.what());
  } catch (const InputError& error) {
    throw refusal(error.what());
  }
  info_.on_accelerator |= command_.empty();
  declared_profile_ = info_.profile;
}

Message Subject::start_worker() {
  if (!command_.empty()) {
    worker_ = std::make_unique<Worker>(
        command_, card_ ? with_virtual_gpu(*card_, virtual_threads_, limits_.timeout())
                        : without_virtual_gpu());
  }
  Message hello = worker_->receive(std::max(limits_.timeout(), kTimeToStart));
  if (hello["status"] == "not started") throw Unavailable("{}", hello["message"]);
  return hello;
}

void Subject::discard_worker() {
  if (!command_.empty() && !worker_is_sound_) worker_.reset();
}

bool Subject::renew_worker() {
  if (!command_.empty()) worker_.reset();
  return !command_.empty();
}

Subject Subject::another() const {
  Subject twin(command_, limits_.timeout(), card_);
  twin.virtual_threads_ = std::min(virtual_threads_, kMostVirtualThreadsOfTwin);
  twin.info_ = info_;
  twin.declared_profile_ = declared_profile_;
  return twin;
}

std::string Subject::identity() const {
  if (command_.empty()) return info_.sources;
  return read_bytes(command_.end()[-2]) + command_.back() + info_.sources +
         assumed_profile().value_or("");
}

void Subject::assume_profile(const std::optional<std::string>& profile) {
  info_.profile_is_assumed = profile.has_value();
  info_.profile = profile.value_or(declared_profile_);
}

std::optional<std::string> Subject::assumed_profile() const {
  return info_.profile_is_assumed ? std::optional(info_.profile) : std::nullopt;
}

VirtualRun Subject::take_virtual_run() { return std::exchange(virtual_run_, {}); }

void Subject::require_use_of_virtual_gpu() const {
  if (card_ && !has_used_virtual_gpu_) throw Obstacle("{}", info_.idle_reason());
}

Message Subject::exchange(Message request, RequestKind kind, double patience) {
  if (!worker_) {
    const Message hello = start_worker();
    if (hello["status"] != "ok")
      throw NoDevice("the subject did not start again: {}", hello["message"]);
  }
  worker_is_sound_ = false;
  if (card_) {
    request.set("steps", limits_.steps(patience));
    request.set("threads", virtual_threads_);
  }
  const Seconds least = kind == RequestKind::kLongJob ? kTimeForLongJob : Seconds(0);
  const auto start = std::chrono::steady_clock::now();
  Message answer = worker_->ask(request, std::max(least, limits_.on_the_clock(patience)));
  if (answer["status"] != "hang")
    limits_.record(std::chrono::steady_clock::now() - start, patience);
  worker_is_sound_ = answer.number("sound") != 0;
  if (card_ && answer.number("launches") > 0) virtual_run_.was_used = has_used_virtual_gpu_ = true;
  for (const std::string& note : split(answer["notes"], "\n")) virtual_run_.add_note(note);
  return answer;
}

Message Subject::ask(Message request, RequestKind kind, double patience) {
  const std::string verb(request["verb"]);
  try {
    Message answer = exchange(std::move(request), kind, patience);
    require_ok(answer, verb, kind, is_plugin());
    return answer;
  } catch (const Obstacle&) {
    virtual_run_.was_used = card_.has_value();
    throw;
  } catch (const SubjectFault&) {
    // The worker takes no plug-in that does not call CUDA. So the card may have refused a launch,
    // or the worker may have died before it could count one.
    if (card_ && is_plugin()) virtual_run_.was_used = true;
    throw;
  }
}

bool Subject::is_plugin() const {
  return !command_.empty() && Path(command_.end()[-2]).extension() != ".py";
}

void Subject::require_support(const CacheSetup& setup) const {
  require_taken(info_.support.objection(setup));
}

std::string Subject::create(const CacheSetup& setup) {
  require_support(setup);
  setup_ = setup;
  steps_.assign(setup.batch, 0);
  most_steps_ = 0;
  placed_ = {};
  if (info_.attends_only()) paging_ = take_paging(*info_.support.attend_only, setup_);
  Message request = describe(setup_);
  request.set("verb", "create");
  const Message answer = ask(std::move(request), RequestKind::kSetUp);
  return info_.profile_is_assumed ? info_.profile
                                  : narrowed_profile(info_.profile, answer["profile"]);
}

AttentionAnswer Subject::attend(const AttentionCall& call) {
  const AttendOnly& form = *info_.support.attend_only;
  require_taken(form.objection(call));
  const PageMap map = map_pages(call, setup_, form, paging_);
  if (paging_.shuffle) ++*paging_.shuffle;  // each call has its pages in another order
  const Index heads = call.queries() * setup_.heads.query_heads;
  const Message answer =
      ask(attend_request(call, setup_, form, map, paging_.fill), RequestKind::kStep,
          patience_for(heads, std::ranges::max(call.lengths)));
  if (form.is_paged()) placed_ += {.pages = map.pool_pages};
  placed_.note("far_pages",
               map.pool_pages * map.page_size * setup_.heads.kv_width() > Index{1} << 31);
  placed_.note("strided", form.strided && setup_.placement.strides != 0);
  placed_.note("out", form.takes_out);
  return {
      floats(answer, "out", heads * setup_.value_dim(), setup_.type),
      floats(answer, "lse", form.conventions.lse == LseBase::kNone ? 0 : heads, FloatType::kF32)};
}

Response Subject::feed(const Feed& feed) {
  for (Index sequence = 0; sequence < setup_.batch; ++sequence) {
    most_steps_ = std::max(most_steps_, steps_[sequence] += feed.tokens[sequence]);
  }
  const Index stride = held_stride(setup_, most_steps_);
  const Message answer =
      ask({{"verb", "feed"},
           {"tokens", bytes_of(feed.tokens)},
           {"held_stride", std::to_string(stride)},
           {"q", encode_all(feed.q, setup_.type)},
           {"k", encode_all(feed.k, setup_.type)},
           {"v", encode_all(feed.v, setup_.type)}},
          RequestKind::kStep, patience_for(std::ssize(feed.q) / setup_.heads.head_dim, stride));
  Response response = read_cache_outputs(answer, std::nullopt, setup_,
                                         std::ssize(feed.k) / setup_.heads.kv_width(), stride);
  response.out = floats(answer, "out", std::ssize(feed.q), setup_.type);
  return response;
}

void Subject::reset(Index sequence) {
  steps_[sequence] = 0;
  ask({{"verb", "reset"}, {"sequence", std::to_string(sequence)}});
}

Chosen Subject::choose(const PromptCall& call) {
  require_taken(info_.support.choice_limits.objection(call));
  const Index queries = std::max<Index>(1, call.observe) * setup_.heads.query_heads;
  return read_choice(
      ask(choice_request(call, setup_), RequestKind::kStep, patience_for(queries, call.tokens)),
      call, setup_);
}

Chosen Subject::choose(const SelectionCall& call) {
  require_taken(info_.support.choice_limits.objection(call));
  return read_choice(ask(choice_request(call, setup_), RequestKind::kStep,
                         patience_for(std::ssize(call.lengths), call.slots)),
                     call);
}

void Subject::destroy() { ask({{"verb", "destroy"}}); }

}  // namespace scissorhands
