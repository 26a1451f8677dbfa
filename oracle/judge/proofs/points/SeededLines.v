(* This file draws the seeded cases, and prints them for the tests of the C++. *)
From Coq Require Import Ascii DecimalString List String Uint63 ZArith.
Import ListNotations.
Local Open Scope nat_scope.

Definition scramble (x : int) : int :=
  let round x := ((x lxor (x >> 31)) * 6364136223846793005)%uint63 in round (round x).

(* A seed has any number of children, so that each draw can have a seed of its own. *)
Definition child (seed : int) (index : nat) : int := scramble (seed + of_Z (Z.of_nat index) + 1).

(* This is below [choices], which must be positive. *)
Definition draw (seed : int) (index choices : nat) : nat :=
  Z.to_nat (to_Z ((child seed index >> 31) mod of_Z (Z.of_nat choices))).

Definition pick {T} (seed : int) (index : nat) (first : T) (others : list T) : T :=
  nth (draw seed index (S (List.length others))) others first.

Definition word_of_number (n : nat) : string := NilZero.string_of_uint (Nat.to_uint n).

Definition line (words : list string) : string := String.concat " " words.

(* Coq prints a list of bytes several times as fast as a string. It puts the text between quotes,
   so the line breaks put the quotes on lines of their own. *)
Record printable := of_bytes { bytes : list Byte.byte }.
Declare Scope printable_scope.
String Notation printable of_bytes bytes : printable_scope.
Open Scope printable_scope.

Definition as_points (lines : list string) : printable :=
  let break := String "010" "" in
  of_bytes (list_byte_of_string
              (fold_right (fun text rest => break ++ "POINT " ++ text ++ rest) break lines)%string).

#[export] Set Printing Depth 1000.
