#include "oracle/contract/prompt_fields.hpp"

#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {

Field prompt_tokens_field() {
  const auto read = [](CacheRequest& request, std::string_view text, std::string_view what) {
    request.prompt_tokens = trim(text) == "all" ? kWholePrompt : parse_integer(text, what, 1);
  };
  return {.name = "prompt-tokens",
          .asking = {
              "N", "hold the first N tokens whole, then compress once; or all, for a whole prompt",
              read}};
}

Field observe_field() {
  const auto read = [](CacheRequest& request, std::string_view text, std::string_view what) {
    request.observe = parse_integer(text, what, 1);
  };
  return {.name = "observe",
          .asking = {"N", "a prompt's last tokens, which vote and are kept (default: 64)", read,
                     [](const CacheRequest& request) { return std::to_string(request.observe); }}};
}

Field pool_field() {
  const auto read = [](CacheRequest& request, std::string_view text, std::string_view what) {
    request.pool = parse_integer(text, what, 1);
    if (request.pool % 2 == 0) {
      throw InputError("{}: is {}, but must be odd, to be centred on a token", what, request.pool);
    }
  };
  return {.name = "pool",
          .asking = {"N", "neighbours over which votes are averaged; odd (default: 5)", read,
                     [](const CacheRequest& request) { return std::to_string(request.pool); }}};
}

}  // namespace scissorhands
