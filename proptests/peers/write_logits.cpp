// Writes the reference's full-cache logits for a file of token ids, for match_transformers.py.
#include <cstdio>

#include "reference/checkpoint/safetensors.hpp"
#include "reference/hub/hub.hpp"
#include "reference/text/documents.hpp"
#include "reference/transformer/forward.hpp"
#include "reference/transformer/head.hpp"

int main(int argc, char** argv) {
  using namespace scissorhands;
  try {
    if (argc != 4) throw std::invalid_argument("usage: write_logits MODEL TOKENS OUTPUT");
    const Checkpoint model = load_checkpoint(open_model(argv[1]));
    const Document tokens = read_token_file(argv[2], model.config.vocabulary);
    ReferenceAttention attention(model.config, full_cache_request(), std::ssize(tokens));
    const Matrix all = logits(model, forward(model, tokens, 0, attention));
    const std::string bytes = encode_all(std::span(all.data(), all.size()), FloatType::kF64);
    write_file(argv[3], to_safetensors({{"logits", "F64", {all.rows(), all.cols()}, bytes}}, {}));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
