// The calls of a subject that only chooses tokens, as messages to a worker, and their answers.
#pragma once

#include "oracle/contract/choice_calls.hpp"
#include "oracle/contract/setup.hpp"
#include "oracle/worker/message.hpp"

namespace scissorhands {

Message choice_request(const PromptCall& call, const CacheSetup& setup);
Message choice_request(const SelectionCall& call, const CacheSetup& setup);

/// These throw SubjectFault for an answer of the wrong size.
Chosen read_choice(const Message& answer, const PromptCall& call, const CacheSetup& setup);
Chosen read_choice(const Message& answer, const SelectionCall& call);

}  // namespace scissorhands
