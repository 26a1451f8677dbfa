// A run's options, its results file, and its worker's messages.
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "oracle/cases/check_records.hpp"
#include "oracle/contract/fields.hpp"
#include "oracle/contract/profile.hpp"
#include "oracle/contract/requests.hpp"
#include "oracle/quality/sweep_records.hpp"
#include "oracle/quality/sweep_report.hpp"
#include "oracle/worker/channel.hpp"
#include "proptests/fuzz/targets.hpp"
#include "reference/cache/footprint.hpp"

namespace scissorhands::fuzz {
namespace {

void check_layers(const CacheRequest& request, Index length, Index layers) {
  Index total = 0;
  for (const CacheOptions& layer : request.resolve(length, layers)) {
    require(layer.budget >= 1 && layer.drop >= 1 && layer.drop <= layer.budget,
            "a layer can keep and drop tokens");
    total += layer.budget;
  }
  // PyramidKV rounds each layer's budget alone.
  require(total % layers == 0 || request.policy == "pyramidkv", "the layers share a whole budget");
  require(cache_bytes(request, {.layers = layers, .heads = {8, 2, 64}}, length) > 0,
          "a cache takes memory");
}

void require_showable(const Section& section) {
  require(!to_text(section).empty(), "a report has text");
  require(accepts([&] { JsonValue::parse(Json::object(section.json).text(), "report"); }),
          "a report's JSON can be read");
}

}  // namespace

/// Lines of OPTION=VALUE, then a file of layer weights.
bool options(const Input& input) {
  return accepts([&] {
    CacheRequest request;
    Index length = 2048;
    Index layers = 3;
    for (const std::string& line : split(input.part(0), "\n")) {
      const std::string option = line.substr(0, line.find('='));
      const std::string value = line.substr(line.find('=') + 1);
      // A layer budget would name a file, so it comes from the second part.
      if (find_field(option) != nullptr && option != "layer-budget")
        set_option(request, option, value, "--");
      if (option == "preset") apply_preset(value, request);
      if (option == "length") length = parse_integer(value, option, 1);
      if (option == "layers") layers = parse_integer(value, option, 1, 100);
      if (option == "ramp") set_option(request, "layer-budget", option, "--");
      if (option == "profile") Profile::parse(value, option);
      if (option == "shard" && value != "auto") {
        const Shard shard = Shard::parse(value);
        require(shard.index >= 0 && shard.index < shard.count, "a shard is one of its run");
      }
    }
    if (!input.part(1).empty()) {
      set_option(request, "layer-budget", input.save("weights.json", input.part(1)).string(), "--");
    }
    check_layers(request, length, layers);
  });
}

/// As merge reads it, and as a run that resumes does. True if it merges.
bool results(const Input& input) {
  const Path path = input.save("results.jsonl", input.bytes);
  std::optional<Results> read;
  if (!accepts([&] { read = read_results(path); })) return false;
  const bool merges = accepts([&] {
    const Results joined = join_shards({path});
    require(!Json::copy_of(joined.options).text().empty(), "the options can be shown");
    require_showable(joined.header.command == "check" ? check_report_of(joined)
                                                      : present(sweep_of(joined), 0.01));
  });
  if (accepts([&] { const Journal resumed(path, read->header, {}, {}); })) {
    std::size_t kept = 0;
    accepts([&] { kept = read_results(path).units.size(); });
    require(kept == read->units.size(), "resuming keeps every unit");
  }
  return merges;
}

/// What a worker sends before it hangs up. True if it is whole messages.
bool messages(const Input& input) {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "sockets open");
  const Channel channel{Descriptor(ends[0])};
  require(write_all(Descriptor(ends[1]).get(), input.bytes), "the input fits the socket");
  std::size_t received = 0;
  for (Message message; channel.receive(message) == Channel::Trouble::kNone;) {
    const std::string bytes = message.encode();
    received += bytes.size();
    require(Message::decode(bytes.substr(8)).value_or(Message()).encode() == bytes,
            "a message survives its encoding");
    require(message.nested("layer").encode().size() <= bytes.size(), "a part is within the whole");
    require(message.number("layers") == 0 || !message["layers"].empty(), "a number has digits");
  }
  require(received <= input.bytes.size(), "no more is received than was sent");
  return received == input.bytes.size();
}

}  // namespace scissorhands::fuzz
