// Options that several commands share, each group with its reader.
#pragma once

#include "oracle/cases/check.hpp"
#include "oracle/cli/command.hpp"
#include "oracle/studies/corpus.hpp"

namespace scissorhands {

Option model_option();
ModelFiles open_model(Invocation& call);
/// For a config file, a built-in shape, or anything that --model takes.
Path find_config(Invocation& call, const std::string& name);

/// --text and --raw.
Options text_options();
/// Those, with --tokens, --context, and the limits on what is read.
Options input_options();
std::vector<Document> read_input(Invocation& call, const ModelFiles& files,
                                 const ModelConfig& config);
TextMode text_mode(const Invocation& call);

/// --subject, --timeout and --worker.
Options subject_options();
Subject open_subject(Invocation& call);

/// --device, and what goes with it. It decides the default of --kv.
Options device_options();
/// Nothing for the reference.
std::optional<Subject> open_device(Invocation& call);
/// Where a command with --device ran.
std::string ran_on(const std::optional<Subject>& device);

Option type_option();
/// Of a subject's activations beside a cache in `kv`.
FloatType read_type(const Invocation& call, KvFormat kv);
Option tuning_option();
std::vector<std::string> read_tuning(const Invocation& call);

Option out_option(const std::string& what);
/// Saves it under --out. A folder that cannot be written costs a warning, and not the verdict.
void save(Invocation& call, std::optional<Counterexample>& example);

Option profile_option();
std::optional<std::string> read_profile(const Invocation& call);

Option junit_option();
/// Prints the verdict, writes --junit if that was given, and returns the exit code.
Exit conclude(Invocation& call, const Section& section, std::string_view test);

}  // namespace scissorhands
