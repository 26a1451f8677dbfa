#include "oracle/worker/plugin_server.hpp"

#include <dlfcn.h>

#include <utility>

#include "oracle/worker/attend_server.hpp"
#include "oracle/worker/choice_server.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

template <class Table>
std::optional<Table> find_table(const sh_subject& subject, const char* name,
                                std::uint32_t version = 1) {
  const void* table = subject.find_table != nullptr ? subject.find_table(name, version) : nullptr;
  if (table == nullptr) return std::nullopt;
  return read_versioned(static_cast<const Table*>(table));
}

/// The oracle gives 8-bit caches only to a table that has kv_scales, as every one of version 2
/// does.
sh_attend_table find_attend_table(const sh_subject& subject) {
  std::optional<sh_attend_table> table = find_table<sh_attend_table>(subject, "attend", 2);
  if (!table || table->size <= offsetof(sh_attend_table, features))
    return find_table<sh_attend_table>(subject, "attend").value_or(sh_attend_table{});
  if (table->kv_scales == 0) table->kv_scales = SH_BIT(SH_SCALES_TENSOR);
  return *table;
}

}  // namespace

Message PluginServer::load(const std::string& path, const std::string& variant) {
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    std::string complaint = ::dlerror();
    if (complaint.starts_with("libcudart.so"))
      complaint += "; put CUDA's runtime on LD_LIBRARY_PATH, or use --virtual-gpu h100 or a100";
    return reply("failed", complaint);
  }
  auto* entry =
      reinterpret_cast<decltype(&scissorhands_subject)>(::dlsym(library, "scissorhands_subject"));
  if (entry == nullptr) return reply("failed", "it does not export scissorhands_subject");
  const sh_subject* subject = nullptr;
  if (Message outcome = call(entry, variant.c_str(), &subject); !is_ok(outcome)) return outcome;
  subject_ = read_versioned(subject);
  if (subject_.abi_version < 1 || subject_.abi_version > SH_ABI_VERSION) {
    return reply("failed", "its size or abi_version is unset, or newer than this program");
  }
  if (subject_.create == nullptr
          ? !find_table_of_calls()
          : subject_.destroy == nullptr || subject_.feed == nullptr || subject_.reset == nullptr) {
    return reply("failed",
                 "it must have create, destroy, feed and reset, or else the table 'attend', "
                 "'compress' or 'select'");
  }
  if (const auto table = find_table<sh_model_table>(subject_, "model")) {
    if (table->load == nullptr || table->unload == nullptr || table->start == nullptr ||
        table->feed == nullptr || table->reset == nullptr) {
      return reply("failed", "its model table must have load, unload, start, feed and reset");
    }
    model_.emplace(*table);
  }
  bench_ = find_table<sh_bench_table>(subject_, "bench").value_or(sh_bench_table{});
  return greeting();
}

bool PluginServer::find_table_of_calls() {
  attend_ = find_attend_table(subject_);
  if (attend_.attend != nullptr) return true;
  compress_ = find_table<sh_compress_table>(subject_, "compress").value_or(sh_compress_table{});
  if (compress_.compress != nullptr) return true;
  select_ = find_table<sh_select_table>(subject_, "select").value_or(sh_select_table{});
  return select_.select != nullptr;
}

Message PluginServer::greeting() const {
  Message hello = reply("ok");
  hello.set("protocol", kProtocolVersion);
  hello.set("name", text_or(subject_.name, "unnamed"));
  hello.set("device", text_or(subject_.device, "not stated"));
  hello.set("profile", text_or(subject_.profile, "strict"));
  hello.set("policy", text_or(subject_.policy, ""));
  hello.set("on_accelerator", subject_.on_accelerator);
  hello.set("checks_memory", subject_.check_guards != nullptr ? 1 : 0);
  hello.set("has_model", model_ ? 1 : 0);
  hello.set("has_bench", bench_.run != nullptr ? 1 : 0);
  std::string tuning;
  for (const char* const* choice = subject_.tuning; choice != nullptr && *choice != nullptr;
       ++choice) {
    tuning += std::string(*choice) + '\n';
  }
  hello.set("tuning", tuning);
  if (attend_.attend != nullptr) describe_attend_table(attend_, hello);
  if (compress_.compress != nullptr) describe_compress_table(compress_, hello);
  if (select_.select != nullptr) describe_select_table(select_, hello);
  put_members(hello, read_versioned(subject_.support));
  return hello;
}

Message PluginServer::answer(const Message& request) {
  const std::string_view verb = request["verb"];
  if (verb == "create" && cache_ == nullptr) return create(request);
  if (verb == "feed") return feed(request);
  if (verb == "attend") return call_attend(attend_, *config_->get(), request);
  if (verb == "compress") return call_compress(compress_, *config_->get(), request);
  if (verb == "select") return call_select(select_, *config_->get(), request);
  if (verb == "reset") return reset(request);
  if (verb == "destroy") return destroy();
  if (verb.starts_with("model ") && model_) return model_->answer(request);
  if (verb == "bench" && bench_.run != nullptr) return bench(request);
  return reply("failed", "the worker did not expect the request " + quote(verb));
}

Message PluginServer::create(const Message& request) {
  config_.emplace(request);
  if (subject_.create == nullptr) {
    const auto accept = attend_.attend != nullptr       ? attend_.accept
                        : compress_.compress != nullptr ? compress_.accept
                                                        : select_.accept;
    return accept != nullptr ? call(accept, config_->get()) : reply("ok");
  }
  Message outcome = call(subject_.create, config_->get(), &cache_);
  if (!is_ok(outcome)) {
    cache_ = nullptr;
  } else if (subject_.cache_profile != nullptr) {
    outcome.set("profile", text_or(subject_.cache_profile(cache_), ""));
  }
  return outcome;
}

Message PluginServer::feed(const Message& request) {
  Buffers buffers(request);
  sh_feed feed{.size = sizeof(sh_feed),
               .tokens = buffers.input<std::int32_t>("tokens"),
               .q = buffers.input<char>("q"),
               .k = buffers.input<char>("k"),
               .v = buffers.input<char>("v"),
               .out = buffers.output<char>("out", std::ssize(request["q"])),
               .held_stride = request.number("held_stride")};
  add_cache_outputs(feed, *config_->get(), std::nullopt, buffers);
  if (Message outcome = call(subject_.feed, cache_, &feed); !is_ok(outcome)) return outcome;
  if (Message outcome = check_guards(); !is_ok(outcome)) return outcome;
  return buffers.collect();
}

Message PluginServer::reset(const Message& request) {
  const Message outcome = call(subject_.reset, cache_, request.number("sequence"));
  return is_ok(outcome) ? check_guards() : outcome;
}

Message PluginServer::destroy() {
  if (subject_.create != nullptr) subject_.destroy(std::exchange(cache_, nullptr));
  return reply("ok");
}

Message PluginServer::check_guards() { return call_check_guards(subject_.check_guards, cache_); }

Message PluginServer::bench(const Message& request) const {
  const CacheConfig cache(request);
  const std::string model_file(request["model_file"]);
  auto job = members_in<sh_bench_job>(request);
  job.cache = cache.get();
  job.model_file = model_file.c_str();
  sh_bench_result result{.size = sizeof(sh_bench_result)};
  Message outcome = call(bench_.run, &job, &result);
  outcome.set("result", std::string(reinterpret_cast<const char*>(&result), sizeof result));
  return outcome;
}

}  // namespace scissorhands
