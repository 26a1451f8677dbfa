// The numbers in the C header's structs, as fields of a message under their members' names. The
// oracle and the worker use the same list, so the two cannot disagree about a name.
#pragma once

#include "oracle/abi/scissorhands_subject.h"
#include "oracle/worker/message.hpp"

namespace scissorhands {

/// Both are defined for the structs that structs.cpp lists. Pointers are left to the caller.
template <class Struct>
void put_members(Message& message, Struct values);
/// A number that does not fit its member becomes the nearest that does.
template <class Struct>
Struct members_in(const Message& message);

}  // namespace scissorhands
