// The formats that round each element once, to nearest even.
#include "reference/cache/formats/codecs.hpp"
#include "reference/cache/formats/determined.hpp"

namespace scissorhands {
namespace {

class FloatCodec final : public DeterminedCodec {
 public:
  explicit FloatCodec(FloatType type) : type_(type) {}

  std::string_view name() const override { return scissorhands::name(type_); }
  std::optional<FloatType> float_type() const override { return type_; }
  FloatType range() const override { return type_; }
  Index row_bytes(Index head_dim) const override { return head_dim * byte_size(type_); }

  void store(std::span<double> row) const override {
    for (double& x : row) x = round_to(x, type_);
  }

 private:
  FloatType type_;
};

}  // namespace

std::unique_ptr<Codec> float_codec(FloatType type) { return std::make_unique<FloatCodec>(type); }

}  // namespace scissorhands
