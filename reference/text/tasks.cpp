#include "reference/text/tasks.hpp"

#include <utf8proc.h>

#include <algorithm>

#include "reference/base/errors.hpp"
#include "reference/base/json_writer.hpp"
#include "reference/text/documents.hpp"
#include "reference/text/unicode.hpp"

namespace scissorhands {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t kMostChoices = 100;  // each has a copy of the context

std::vector<JsonValue> listed_choices(const JsonValue& array) {
  std::vector<JsonValue> choices = array.elements();
  if (choices.size() > kMostChoices)
    array.refuse(fmt::format("has more than {} choices", kMostChoices));
  return choices;
}

std::vector<Choice> with_context(const std::string& context, const Texts& texts) {
  std::vector<Choice> choices;
  choices.reserve(texts.size());
  for (const std::string& text : texts) choices.push_back({context, text});
  return choices;
}

Texts strings_of(const JsonValue& array) {
  Texts texts;
  for (const JsonValue& element : listed_choices(array)) texts.push_back(element.string());
  return texts;
}

std::string asked(const JsonValue& question) {
  return "Question: " + question.string() + "\nAnswer:";
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// The first letter in upper case, and the rest in lower. `text` is valid UTF-8.
std::string capitalised(const std::string& text) {
  std::string result;
  for (const char32_t letter : code_points(text)) {
    result += to_utf8(result.empty() ? utf8proc_totitle(letter) : utf8proc_tolower(letter));
  }
  return result;
}

/// Removes the markup that HellaSwag's wikiHow items carry.
std::string without_markup(const std::string& raw) {
  std::string text = replaced(std::string(trim(raw)), " [title]", ". ");
  for (auto open = text.find('['); open != std::string::npos; open = text.find('[', open)) {
    const auto close = text.find_first_of("]\n", open);
    if (close == std::string::npos) break;
    if (text[close] == ']') {
      text.erase(open, close + 1 - open);
    } else {
      open = close;
    }
  }
  return replaced(text, "  ", " ");
}

std::vector<Choice> hellaswag(const JsonValue& record) {
  Texts endings = strings_of(record["endings"]);
  for (std::string& ending : endings) ending = without_markup(ending);
  return with_context(
      without_markup(record["activity_label"].string() + ": " + record["ctx_a"].string() + ' ' +
                     capitalised(record["ctx_b"].string())),
      endings);
}

/// "a ) 1 , b ) 2 , …", or in some rows "['a ) 1', 'b ) 2', …]", or a JSON array of such options.
Texts mathqa_options(const JsonValue& field) {
  std::string text(field.is_array() ? "" : trim(field.string()));
  if (field.is_array()) {
    for (const std::string& option : strings_of(field))
      text += (text.empty() ? "" : " , ") + option;
  } else if (text.size() > 4 && text.starts_with('[')) {
    text = text.substr(2, text.size() - 4);
    for (const char* joint : {"', '", "', \"", "\", '", "\", \""})
      text = replaced(text, joint, " , ");
  }
  Texts options;
  std::size_t start = 0;
  for (char letter = 'a'; letter <= 'e'; ++letter) {
    if (text.compare(start, 3, std::string{letter, ' ', ')'}) != 0) {
      field.refuse(fmt::format("lacks the option '{} )'", letter));
    }
    const std::string next{',', ' ', static_cast<char>(letter + 1), ' ', ')'};
    const auto end = letter == 'e' ? text.size() : std::min(text.find(next, start), text.size());
    options.emplace_back(trim(std::string_view(text).substr(start + 3, end - start - 3)));
    start = std::min(end + 2, text.size());
  }
  return options;
}

std::vector<Choice> openbookqa(const JsonValue& record) {
  if (record.contains("question_stem")) {
    return with_context(record["question_stem"].string(), strings_of(record["choices"]["text"]));
  }
  Texts texts;
  for (const JsonValue& choice : listed_choices(record["question"]["choices"])) {
    texts.push_back(choice["text"].string());
  }
  return with_context(record["question"]["stem"].string(), texts);
}

std::vector<Choice> winogrande(const JsonValue& record) {
  const std::string& sentence = record["sentence"].string();
  const auto blank = sentence.find('_');
  if (blank == std::string::npos) record["sentence"].refuse("has no '_' for the options to fill");
  const std::string rest(trim(std::string_view(sentence).substr(blank + 1)));
  return {{sentence.substr(0, blank) + record["option1"].string(), rest},
          {sentence.substr(0, blank) + record["option2"].string(), rest}};
}

std::vector<Choice> choices_of(Task task, const JsonValue& record) {
  switch (task) {
    case Task::kHellaSwag: return hellaswag(record);
    case Task::kMathQa:
      return with_context(asked(record["Problem"]), mathqa_options(record["options"]));
    case Task::kOpenBookQa: return openbookqa(record);
    case Task::kPiqa:
      return with_context(asked(record["goal"]),
                          {record["sol1"].string(), record["sol2"].string()});
    case Task::kWinogrande: return winogrande(record);
    default: return with_context(record["query"].string(), strings_of(record["choices"]));
  }
}

/// A task's labels are letters, or numbers from `first` on.
struct LabelForm {
  const char* field;
  bool letters;
  Index first;
};
constexpr std::array<LabelForm, 6> kLabelForms{{{"gold", false, 0},
                                                {"label", false, 0},
                                                {"correct", true, 0},
                                                {"answerKey", true, 0},
                                                {"label", false, 0},
                                                {"answer", false, 1}}};

Index gold_of(const JsonValue& label, const LabelForm& form, Index choices) {
  if (!form.letters) return label.integer(form.first, form.first + choices - 1) - form.first;
  const std::string_view letter = trim(label.string());
  const Index index = letter.size() == 1 ? (letter[0] | 0x20) - 'a' : -1;
  if (index < 0 || index >= choices) label.refuse("is not the letter of one of the choices");
  return index;
}

std::vector<JsonValue> read_labels(const Path& path, const Path& data, std::size_t records) {
  std::vector<JsonValue> labels;
  for (const std::string& label : split(read_text(path), " \t\n,[]\"")) {
    labels.push_back(JsonValue::parse(
        Json(label).text(), fmt::format("{}, label {}", path.string(), labels.size() + 1)));
  }
  if (labels.size() != records) {
    throw InputError("{}: has {} labels, but {} has {} questions", path.string(), labels.size(),
                     data.string(), records);
  }
  return labels;
}

}  // namespace

std::vector<Question> read_questions(Task task, const Path& path,
                                     const std::optional<Path>& labels) {
  const std::vector<JsonValue> records = parse_records(path, read_text(path));
  if (records.empty()) throw InputError("{}: has no questions", path.string());
  const LabelForm& form = kLabelForms[static_cast<std::size_t>(task)];
  const Path beside = path.parent_path() / (path.stem().string() + "-labels.lst");
  std::error_code missing;
  std::vector<JsonValue> listed;
  if (labels || (!records[0][form.field] && std::filesystem::exists(beside, missing))) {
    listed = read_labels(labels.value_or(beside), path, records.size());
  }
  std::vector<Question> questions;
  for (const JsonValue& record : records) {
    const std::vector<Choice> choices = choices_of(task, record);
    if (choices.size() < 2) record.refuse("has fewer than two choices");
    const JsonValue label = listed.empty() ? record[form.field] : listed[questions.size()];
    if (!label) label.refuse("is missing; give the labels in a file of their own");
    questions.push_back({choices, gold_of(label, form, std::ssize(choices))});
  }
  return questions;
}

std::string as_example(const Question& question) {
  const Choice& right = question.choices[question.gold];
  return right.context + ' ' + right.text + "\n\n";
}

}  // namespace scissorhands
