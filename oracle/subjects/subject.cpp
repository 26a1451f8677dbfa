#include "oracle/subjects/subject.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "oracle/contract/fields.hpp"
#include "oracle/host/installation.hpp"
#include "oracle/subjects/answers.hpp"
#include "oracle/subjects/attend_request.hpp"
#include "oracle/worker/structs.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

// Starting CUDA, or Python, can take far longer than any call.
constexpr Seconds kTimeToStart{120};
constexpr Seconds kTimeForLongJob{1800};

constexpr std::string_view kSocketPrefix = "fd:";

/// The command that starts a worker for the file that `name` gives.
std::vector<std::string> command_for(const std::string& name, const std::optional<Path>& worker) {
  const Path program = worker.value_or(library_file("worker"));
  std::error_code missing;
  if (name == "cuda" || name == "emulated") {
    const Path library = library_file(name + ".so");
    if (name == "cuda" && !std::filesystem::exists(library, missing)) {
      throw NoDevice(
          "no CUDA device can be used: this build has no subject cuda, which needs the CUDA "
          "toolkit");
    }
    return {program, library, ""};
  }
  const auto mark = std::filesystem::exists(name, missing) ? std::string::npos : name.rfind('#');
  const Path file = name.substr(0, mark);
  if (!std::filesystem::is_regular_file(file, missing)) {
    throw InputError("{} is not auto, cuda, emulated or the path of a library or a Python file",
                     quote(name));
  }
  const std::string variant = mark == std::string::npos ? "" : name.substr(mark + 1);
  if (file.extension() != ".py" || worker)
    return {program, std::filesystem::absolute(file), variant};
  const char* python = std::getenv("SCISSORHANDS_PYTHON");
  return {python != nullptr && *python != '\0' ? python : "python3", library_file("worker.py"),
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

}  // namespace

Message describe(const CacheSetup& setup) {
  Message request{{"tuning", fmt::format("{}", fmt::join(setup.tuning, "\n"))}};
  put_members(request, config_of(setup));
  return request;
}

Subject::Subject(std::vector<std::string> command, Seconds timeout)
    : command_(std::move(command)), timeout_(timeout) {}

Subject Subject::open(const std::string& name, Seconds timeout, const std::optional<Path>& worker) {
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
  Subject subject(is_socket ? std::vector<std::string>() : command_for(name, worker), timeout);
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
    if (hello["status"] != "ok") throw InputError("{}", hello["message"]);
    info_ = read_greeting(hello);
  } catch (const SubjectFault& fault) {
    throw refusal(fault.what());
  } catch (const InputError& error) {
    throw refusal(error.what());
  }
  info_.on_accelerator |= command_.empty();
  declared_profile_ = info_.profile;
}

Message Subject::start_worker() {
  if (!command_.empty()) worker_ = std::make_unique<Worker>(command_);
  Message hello = worker_->receive(std::max(timeout_, kTimeToStart));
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
  Subject twin(command_, timeout_);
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

Message Subject::ask(const Message& request, RequestKind kind, double patience) {
  if (!worker_) {
    const Message hello = start_worker();
    if (hello["status"] != "ok")
      throw NoDevice("the subject did not start again: {}", hello["message"]);
  }
  worker_is_sound_ = false;
  const auto start = std::chrono::steady_clock::now();
  Message answer =
      worker_->ask(request, kind == RequestKind::kLongJob ? std::max(timeout_, kTimeForLongJob)
                                                          : patience * timeout_);
  slowest_call_ =
      std::max<Seconds>(slowest_call_, (std::chrono::steady_clock::now() - start) / patience);
  worker_is_sound_ = answer.number("sound") != 0;
  const std::string_view status = answer["status"];
  if (status == "ok") return answer;
  const std::string message(answer["message"]);
  if (status == "no device") throw NoDevice("{}", message);
  if (status == "stray write") throw SubjectFault(SubjectFault::Kind::kStrayWrite, message);
  if (status == "no room") throw Unsupported(message);
  // Declining is for set-up alone: later it would let a subject skip the steps that it gets wrong.
  if (status == "unsupported" && kind != RequestKind::kStep) throw Unsupported(message);
  throw SubjectFault(SubjectFault::Kind::kError,
                     fmt::format("{} failed: {}", request["verb"], message));
}

void Subject::require_support(const CacheSetup& setup) const {
  if (const auto objection = info_.support.objection(setup)) {
    throw Unsupported("the subject does not take " + *objection);
  }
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
  const Message answer = ask(request, RequestKind::kSetUp);
  return info_.profile_is_assumed ? info_.profile
                                  : narrowed_profile(info_.profile, answer["profile"]);
}

AttentionAnswer Subject::attend(const AttentionCall& call) {
  const AttendOnly& form = *info_.support.attend_only;
  if (const auto objection = form.objection(call))
    throw Unsupported("the subject does not take " + *objection);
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

void Subject::destroy() { ask({{"verb", "destroy"}}); }

}  // namespace scissorhands
