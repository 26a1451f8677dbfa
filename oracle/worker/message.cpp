#include "oracle/worker/message.hpp"

#include <charconv>
#include <cstring>

namespace scissorhands {
namespace {

void append_length(std::string& bytes, std::uint64_t length) {
  bytes.append(reinterpret_cast<const char*>(&length), kLengthBytes);
}

std::optional<std::string_view> take_piece(std::string_view& bytes) {
  if (bytes.size() < kLengthBytes || length_at(bytes) > bytes.size() - kLengthBytes)
    return std::nullopt;
  const std::string_view piece = bytes.substr(kLengthBytes, length_at(bytes));
  bytes.remove_prefix(kLengthBytes + piece.size());
  return piece;
}

}  // namespace

std::uint64_t length_at(std::string_view bytes) {
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  return length;
}

std::string Key::text() const {
  std::string text(name_);
  if (layer_) text.insert(0, "layer " + std::to_string(*layer_) + ' ');
  if (number_) text += ' ' + std::to_string(*number_);
  return text;
}

Message::Message(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) set(entry.key, entry.bytes);
}

void Message::set(const Key& key, std::string bytes) { fields_[key.text()] = std::move(bytes); }
void Message::set(const Key& key, Index number) { set(key, std::to_string(number)); }

std::string_view Message::operator[](const Key& key) const {
  const auto found = fields_.find(key.text());
  return found == fields_.end() ? std::string_view() : found->second;
}

Index Message::number(const Key& key) const {
  const std::string_view text = (*this)[key];
  Index value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

Message Message::nested(const Key& key) const {
  std::string_view bytes = (*this)[key];
  return decode(take_piece(bytes).value_or("")).value_or(Message());
}

std::string Message::encode() const {
  std::uint64_t total = 0;
  for (const auto& [name, value] : fields_) total += 2 * kLengthBytes + name.size() + value.size();
  std::string bytes;
  bytes.reserve(kLengthBytes + total);
  append_length(bytes, total);
  for (const auto& [name, value] : fields_) {
    append_length(bytes, name.size());
    bytes += name;
    append_length(bytes, value.size());
    bytes += value;
  }
  return bytes;
}

std::optional<Message> Message::decode(std::string_view bytes) {
  Message message;
  while (!bytes.empty()) {
    const auto name = take_piece(bytes);
    const auto value = take_piece(bytes);
    if (!name || !value) return std::nullopt;
    message.fields_[std::string(*name)] = *value;
  }
  return message;
}

}  // namespace scissorhands
