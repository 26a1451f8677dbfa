# One library for each folder, so that the link lines state the layers.
scissorhands_library(base
  SOURCES base/files.cpp base/float_type.cpp base/json.cpp base/parse.cpp
  PUBLIC fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::utf8proc)

scissorhands_library(numeric
  SOURCES base/parallel.cpp
  PUBLIC sh::base Eigen3::Eigen
  PRIVATE OpenMP::OpenMP_CXX)
target_compile_definitions(sh_numeric PUBLIC EIGEN_DONT_PARALLELIZE)

scissorhands_library(checkpoint
  SOURCES checkpoint/checkpoint.cpp checkpoint/config.cpp checkpoint/model_files.cpp
          checkpoint/pickle.cpp checkpoint/safetensors.cpp checkpoint/tensor.cpp
          checkpoint/torch_file.cpp checkpoint/weight_check.cpp checkpoint/zip_archive.cpp
  PUBLIC sh::base
  PRIVATE PkgConfig::libzip)

scissorhands_library(hub
  SOURCES checkpoint/http.cpp checkpoint/hub.cpp checkpoint/hub_client.cpp
  PUBLIC sh::checkpoint
  PRIVATE CURL::libcurl OpenSSL::Crypto)

scissorhands_library(text
  SOURCES text/bpe.cpp text/documents.cpp text/pattern.cpp text/tasks.cpp text/tokenizer.cpp
          text/tokenizer_files.cpp text/unicode.cpp
  PUBLIC sh::checkpoint
  PRIVATE PkgConfig::pcre2 PkgConfig::utf8proc)

# The list in policy.cpp names the policies' files too.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cache/policy.cpp)
file(STRINGS cache/policy.cpp policies REGEX "^[ \t]*SH_POLICY\\(")
list(TRANSFORM policies REPLACE "^[ \t]*SH_POLICY\\(([A-Za-z0-9_]+)\\).*" "cache/\\1.cpp")
scissorhands_library(cache
  SOURCES cache/footprint.cpp cache/head_cache.cpp cache/options.cpp cache/policy.cpp
          cache/storage.cpp ${policies}
  PUBLIC sh::checkpoint sh::numeric)

scissorhands_library(transformer
  SOURCES transformer/attention.cpp transformer/forward.cpp transformer/generate.cpp
          transformer/head.cpp transformer/layers.cpp transformer/product.cpp
          transformer/sampling.cpp
  PUBLIC sh::cache)
set_source_files_properties(transformer/product.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)

scissorhands_library(theory
  SOURCES theory/dropped_mass.cpp theory/injected_scores.cpp theory/next_logit.cpp
          theory/one_layer_model.cpp theory/power_law.cpp theory/printed_bound.cpp
          theory/score_fit.cpp theory/score_trials.cpp theory/selector.cpp theory/softmax.cpp
          theory/step_bound.cpp theory/trajectory.cpp theory/trajectory_bounds.cpp
          theory/weights.cpp
  PUBLIC sh::cache
  PRIVATE Boost::headers)
