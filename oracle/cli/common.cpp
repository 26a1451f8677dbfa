#include "oracle/cli/common.hpp"

#include "oracle/cases/case_file.hpp"
#include "oracle/host/installation.hpp"
#include "oracle/judge/profile.hpp"
#include "oracle/report/verdicts.hpp"
#include "reference/checkpoint/hub.hpp"

namespace scissorhands {
namespace {

Option timeout_option() {
  return {"timeout", "SECONDS", "after which a call counts as a hang", "30"};
}

Subject open_named(Invocation& call, const std::string& option) {
  const double timeout = call.real("timeout");
  if (timeout <= 0 || timeout > 1e6) {
    throw InputError("--timeout: must be above 0 and at most 1000000 seconds");
  }
  std::optional<Path> worker;
  if (call.has("worker")) {
    worker = std::filesystem::absolute(call.text("worker"));
    std::error_code missing;
    if (!std::filesystem::is_regular_file(*worker, missing)) {
      throw InputError("--worker: {} is not a program", quote(call.text("worker")));
    }
  }
  const auto profile = read_profile(call);
  try {
    Subject subject = Subject::open(call.text(option), Seconds(timeout), worker);
    if (!subject.info().note.empty()) call.note(subject.info().note);
    subject.assume_profile(profile);
    return subject;
  } catch (const InputError& error) {
    throw InputError("--{}: {}", option, error.what());
  }
}

}  // namespace

Option model_option() { return {"model", "M", "a checkpoint folder or a Hugging Face name"}; }

ModelFiles open_model(Invocation& call) { return open_model(call.text("model"), call.progress()); }

Path find_config(Invocation& call, const std::string& name) {
  std::error_code missing;
  for (const Path& file : {Path(name), data_file("shapes") / (name + ".json")}) {
    if (std::filesystem::is_regular_file(file, missing)) return file;
  }
  return open_model(name, call.progress()).require("config.json");
}

Options text_options() {
  return {{"text", "FILE",
           "plain text, or JSON Lines with a 'text' field (default: the built-in sample)"},
          {"raw", "", "keep the text's byte-order mark and line ends"}};
}

Options input_options() {
  return text_options() +
         Options{{"tokens", "FILE",
                  "token ids, separated by white space or commas, or as a JSON array"},
                 {"max-tokens", "N", "read no more of the input than this"},
                 {"documents", "N", "nor more documents"},
                 {"document-tokens", "N", "nor more of any one document"},
                 {"context", "N", "tokens in a window (default: the model's, at most 2048)"}};
}

TextMode text_mode(const Invocation& call) {
  return call.has("raw") ? TextMode::kRaw : TextMode::kClean;
}

std::vector<Document> read_input(Invocation& call, const ModelFiles& files,
                                 const ModelConfig& config) {
  const bool ids = call.has("tokens");
  if (ids && call.has("text")) throw InputError("--text and --tokens: give one or the other");
  if (!ids) call.default_to("text", data_file("sample.txt").string());
  return read_corpus({call.text(ids ? "tokens" : "text"), ids, text_mode(call),
                      call.optional_integer("max-tokens", 2), call.optional_integer("documents", 1),
                      call.optional_integer("document-tokens", 2)},
                     files, config.vocabulary);
}

Options subject_options() {
  return {{"subject", "S", "auto, cuda, emulated, a plug-in library, or FILE.py[#NAME]", "auto"},
          timeout_option(),
          {"worker", "PROGRAM", "to load the subject in, such as one built with a sanitizer"}};
}

Subject open_subject(Invocation& call) { return open_named(call, "subject"); }

Option profile_option() {
  return {"profile", "P", "judge by this profile, and not the declared one"};
}

std::optional<std::string> read_profile(const Invocation& call) {
  if (!call.has("profile")) return std::nullopt;
  Profile::parse(call.text("profile"), "--profile");
  return call.text("profile");
}

Options device_options() {
  return {{"device", "D", "what runs the model: reference, cuda, emulated, auto or a plug-in",
           "reference"},
          type_option(),
          timeout_option()};
}

std::optional<Subject> open_device(Invocation& call) {
  const bool reference = call.text("device") == "reference";
  call.default_to("kv", reference ? "f64" : "f16");
  if (!reference) return open_named(call, "device");
  for (const char* option : {"type", "batch"}) {
    if (call.has(option))
      throw InputError("--{}: needs --device; the reference has no use for it", option);
  }
  return std::nullopt;
}

std::string ran_on(const std::optional<Subject>& device) {
  return device ? device->info().device : "the CPU, in float64";
}

Option type_option() {
  return {"type", "TYPE", "of the activations beside --kv int4: f32, f16 (the default) or bf16"};
}

FloatType read_type(const Invocation& call, KvFormat kv) {
  const FloatType type = call.has("type")
                             ? parse_enum<FloatType>(call.text("type"), "--type", kFloatTypeNames)
                             : float_type_of(kv).value_or(FloatType::kF16);
  if (kv == KvFormat::kF64 || type == FloatType::kF64) {
    throw InputError("--{}: f64 is for the reference only; use f32, f16 or bf16",
                     kv == KvFormat::kF64 ? "kv" : "type");
  }
  if (kv != KvFormat::kInt4 && kv != kv_format_of(type)) {
    throw InputError("--type: must be that of --kv, unless --kv is int4");
  }
  return type;
}

Option tuning_option() { return {"tuning", "K=V,...", "the subject's own options"}; }

std::vector<std::string> read_tuning(const Invocation& call) {
  return call.has("tuning") ? split(call.text("tuning"), ",") : std::vector<std::string>{};
}

Option out_option(const std::string& what) {
  return {"out", "DIR", "where " + what, "scissorhands-out"};
}

void save(Invocation& call, std::optional<Counterexample>& example) {
  try {
    if (example) example->saved_as = save_case(example->test, call.text("out"));
  } catch (const InputError& error) {
    call.note(fmt::format("warning: the failing case was not saved: {}", error.what()));
  }
}

Option junit_option() { return {"junit", "FILE", "also write the verdict as JUnit XML"}; }

Exit conclude(Invocation& call, const Section& section, std::string_view test) {
  Section shown = section;
  shown.json.emplace_back("summary", to_text(section));
  call.print(shown);
  if (call.has("junit")) {
    write_file(call.text("junit"), to_junit(section,
                                            call.has("subject") ? call.text("subject")
                                            : test == "check"   ? "merged shards"
                                                                : "trace",
                                            test));
  }
  return exit_of(section);
}

}  // namespace scissorhands
