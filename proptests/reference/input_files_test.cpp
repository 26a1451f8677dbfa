// Text, token and label files in which something could be mistaken for what is to be scored.
#include "oracle/quality/corpus.hpp"
#include "proptests/support/support.hpp"
#include "reference/text/documents.hpp"
#include "reference/text/tasks.hpp"

namespace scissorhands {
namespace {

using Documents = std::vector<Document>;
using Texts = std::vector<std::string>;

class InputFiles : public testing::Test {
 protected:
  Texts texts(const std::string& name, std::string_view saved) const {
    return read_documents(scratch.write(name, saved));
  }
  Documents ids(std::string_view saved, const std::string& name = "ids") const {
    return read_token_documents(scratch.write(name, saved), 100);
  }
  testing::AssertionResult refuses_ids(std::string_view saved, std::string_view fragment,
                                       const std::string& name = "ids") const {
    return refuses([&] { ids(saved, name); }, fragment) << saved;
  }

  Scratch scratch;
};

TEST_F(InputFiles, JsonIsNeverScoredAsProseWhateverItsName) {
  for (const char* name : {"a.JSON", "a.Jsonl", "a.json.txt", "a.csv", "a"}) {
    for (const char* saved : {R"([{"text": "a"}, {"text": "b"}])",
                              "[\n {\n  \"text\": \"a\"\n },\n {\"text\": \"b\"}\n]",
                              "{\"text\": \"a\"}\n{\"text\": \"b\"}\n"}) {
      EXPECT_EQ(texts(name, saved), (Texts{"a", "b"})) << name << saved;
    }
    EXPECT_EQ(texts(name, "{\n \"text\": \"a\"\n}\n"), Texts{"a"});
    EXPECT_TRUE(refuses([&] { texts(name, R"({"content": "a"})"); }, "'text': is missing"));
    EXPECT_TRUE(refuses([&] { texts(name, R"([{"text": "a"}, {"te)"); }, "is not valid JSON"));
    EXPECT_TRUE(refuses([&] { texts(name, "[5, 17]"); }, "an object with a 'text' field"));
  }
  EXPECT_TRUE(refuses([&] { texts("a.NDJSON", "prose"); }, "is not valid JSON"));
}

TEST_F(InputFiles, ProseMayBeginWithABracket) {
  for (const char* saved : {"[1] A note.", "[1]\nA note.", "[\"Quoted\" he said]", "{a} b",
                            "{\"age\": 3}\n\nSum this up."})
    EXPECT_EQ(texts("a.txt", saved), Texts{saved});
}

TEST_F(InputFiles, ATableIsNeverScoredAsProse) {
  for (const char* name : {"a.csv", "a.TSV"})
    EXPECT_TRUE(refuses([&] { texts(name, ",text\n0,The lock\n"); }, "is a table"));
}

TEST_F(InputFiles, InputIdsAreFlatOrABatch) {
  for (const char* saved : {R"({"input_ids": [5, 17, 30]})", R"({"input_ids": [[5, 17, 30]]})",
                            "// A comment.\n{\"input_ids\": [5, 17, 30]}",
                            "{\n \"input_ids\": [\n  5, 17, 30\n ]\n}"}) {
    EXPECT_EQ(ids(saved), (Documents{{5, 17, 30}})) << saved;
  }
  for (const char* saved :
       {R"({"input_ids": [[5, 17, 30], [9, 4]], "token_type_ids": [[0, 0, 0], [0, 0]]})",
        "{\"input_ids\": [5, 17, 30]}\n\n{\"input_ids\": [9, 4]}\n", "[[5, 17, 30], [9, 4]]",
        R"([{"input_ids": [5, 17, 30]}, {"input_ids": [9, 4]}])", "[5, 17, 30]\n[9, 4]"}) {
    EXPECT_EQ(ids(saved), (Documents{{5, 17, 30}, {9, 4}})) << saved;
  }
  EXPECT_TRUE(refuses_ids(R"({"tokens": [5]})", "'input_ids': is missing"));
  EXPECT_TRUE(refuses_ids(R"({"input_ids": [[5], [100]]})", "'input_ids[1][0]': '100' is not"));
  EXPECT_TRUE(refuses([&] { read_token_file(scratch.write("ids", "[[5], [9]]"), 100); },
                      "holds 2 sequences of ids; give one"));
}

TEST_F(InputFiles, PaddingIsNeverScored) {
  EXPECT_EQ(ids(R"({"input_ids": [[5, 0, 30, 0], [100, 100, 9, 4]],
                    "attention_mask": [[1, 1, 1, 0], [false, false, true, true]]})"),
            (Documents{{5, 0, 30}, {9, 4}}));
  EXPECT_EQ(ids(R"({"input_ids": [5, 17, 2], "attention_mask": [1, 1, 0]})"), (Documents{{5, 17}}));
  EXPECT_TRUE(
      refuses_ids(R"({"input_ids": [5, 2, 9], "attention_mask": [1, 0, 1]})", "the middle"));
  EXPECT_TRUE(refuses_ids(R"({"input_ids": [5, 2], "attention_mask": [1]})", "has 1 elements"));
  EXPECT_TRUE(refuses_ids(R"({"input_ids": [[5, 2]], "attention_mask": [null]})", "be an array"));
  EXPECT_TRUE(refuses_ids("[[5, 17, 30, 8], [9, 2, 2, 2]]", "'[1]': looks padded with the id 2"));
  EXPECT_TRUE(refuses_ids(R"({"input_ids": [[2, 2, 2, 8], [9, 4, 7, 5]]})", "looks padded"));
  EXPECT_EQ(ids(R"({"input_ids": [[5, 7, 3, 8], [9, 2, 2, 2]],
                    "attention_mask": [[1, 1, 1, 1], [1, 1, 1, 1]]})"),
            (Documents{{5, 7, 3, 8}, {9, 2, 2, 2}}));
}

TEST_F(InputFiles, PaddingIsKnownInATableAndInOneRowButNotInPackedText) {
  EXPECT_TRUE(refuses_ids("5,17,30,8\n9,2,2,2", "line 2: looks padded with the id 2"));
  const std::string padded = "[9, 2, 2, 2, 2, 2, 2, 2, 2]";
  EXPECT_TRUE(refuses_ids(R"({"input_ids": )" + padded + "}", "looks padded"));
  EXPECT_TRUE(refuses_ids('[' + padded + ']', "looks padded"));
  EXPECT_EQ(ids(padded).at(0).size(), 9U);
  EXPECT_EQ(ids("[[1, 0, 0, 0], [5, 6, 7, 8], [4, 3, 2, 1], [9, 8, 9, 8], [7, 7, 5, 5]]").size(),
            5U);
}

TEST_F(InputFiles, EachRowOfABatchIsADocumentOfTheCorpus) {
  const Path path = scratch.write("ids", R"({"input_ids": [[5, 17, 30], [9, 4, 7], [8, 1]]})");
  const ModelFiles files = ModelFiles::in_folder(scratch.path());
  CorpusRequest request{path, true};
  EXPECT_EQ(read_corpus(request, files, 100), (Documents{{5, 17, 30}, {9, 4, 7}, {8, 1}}));
  request.max_documents = 2;
  request.max_document_tokens = 2;
  EXPECT_EQ(read_corpus(request, files, 100), (Documents{{5, 17}, {9, 4}}));
}

TEST_F(InputFiles, ACertainHeaderAndIndexAreLeftOut) {
  for (const char* saved :
       {",0\n0,28\n1,84\n2,13\n", "\t0\n0\t28\n1\t84\n2\t13", ";input_ids\n7;28\n3;84\n9;13",
        "\"\",\"id\"\n\"1\",28\n\"2\",84\n\"3\",13", "token_id\n28\n84\n13",
        "position,Token\n1,28\n2,84\n3,13"}) {
    EXPECT_EQ(ids(saved), (Documents{{28, 84, 13}})) << saved;
  }
}

TEST_F(InputFiles, WhatMayBeAHeaderOrAnIndexIsRefused) {
  for (const char* saved : {"0\n28\n84\n13", "0,1,2\n28,84,13", ",0,1\n0,28,84\n1,13,5"})
    EXPECT_TRUE(refuses_ids(saved, "line 1: may be a header", "ids.CSV"));
  EXPECT_TRUE(refuses_ids("    0\n0  28\n1  84\n2  13", "may be a header"));
  for (const char* saved : {"0,28\n1,84", "1 28\n2 84\n3 13", "40;28\n41;84\n42;13",
                            "2,9\n5,9\n6,9\n11,9\n20,9\n21,9\n30,9\n44,9"}) {
    EXPECT_TRUE(refuses_ids(saved, "column 1 may be an index"));
  }
  // These rows differ in length, as those of a batch without padding do.
  for (const char* saved : {",0,1,2\n0,28,84.0,\n1,13,5.0,7.0", "0,1,2\n28,84.0,\n13,5.0,7.0"})
    EXPECT_TRUE(refuses_ids(saved, "line 1: may be a header"));
  for (const char* saved : {"0,28,84,\n1,13,5,7\n2,9,,", "     1\t28 84\n     2\t13 5\n     3\t9"})
    EXPECT_TRUE(refuses_ids(saved, "column 1 may be an index"));
  EXPECT_TRUE(refuses_ids("28,0\n84,1\n13,2", "column 2 may be an index"));
  for (const char* saved : {"count\n28\n84", "document,id\n0,28\n0,84", "id,token\n0,28\n1,84"})
    EXPECT_TRUE(refuses_ids(saved, "If it is a header"));
}

TEST_F(InputFiles, IdsThatOnlyResembleAHeaderOrAnIndexAreRead) {
  EXPECT_EQ(ids("0\n28\n84", "ids.txt"), (Documents{{0, 28, 84}}));
  EXPECT_EQ(ids("0,1,2", "ids.csv"), (Documents{{0, 1, 2}}));
  EXPECT_EQ(ids("1\n2\n3", "ids.csv"), (Documents{{1, 2, 3}}));
  EXPECT_EQ(ids("5,17\n6,3\n9,4", "ids.csv"), (Documents{{5, 17, 6, 3, 9, 4}}));
}

TEST_F(InputFiles, AHeaderOrAnIndexIsNeverTakenForLabels) {
  const std::string question = "{\"query\": \"a\", \"choices\": [\"b\", \"c\"]}\n";
  const Path task = scratch.write("task.JSONL", question + question);
  const auto read = [&](const char* labels) {
    return read_questions(Task::kChoices, task, scratch.write("labels.csv", labels));
  };
  EXPECT_EQ(read("1\n0\n").at(0).gold, 1);
  for (const char* labels : {"0\n1\n0\n", ",0\n0,1\n1,0\n", "0,1\n1,0\n", "label\n1\n0\n"})
    EXPECT_TRUE(refuses([&] { read(labels); }, "has 2 questions")) << labels;
}

}  // namespace
}  // namespace scissorhands
