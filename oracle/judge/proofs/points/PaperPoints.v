(** This file prints enclosures of the paper's formulas, to which a test holds the C++. The lines
    that begin with the word POINT are kept, without it, in data/golden/proofs/paper_points.txt.

    A line has the name of a quantity; then k, b, u, epsilon, B, T_min and T_max; and then the
    least and the most that the quantity can be. *)

From Coq Require Import Reals QArith Uint63.
From Interval Require Import Tactic.
From Scissorhands Require Import PrintedBound Counterexample SeededLines.
Set Printing Width 1000.

Open Scope Z_scope.

(** This lies from [low] to [high]. A draw depends on the sum of its seed and its index, so the
    seeds are spread by 8, which is more than any index here, and no two points share a draw. *)
Definition between (seed : Z) (index : nat) (low high : Z) : Z :=
  low + Z.of_nat (draw (Uint63.of_Z (8 * seed)) index (Z.to_nat (high - low + 1))).

(** Texts are short for even seeds, because the last term of P vanishes for long ones. The budget
    keeps rho above epsilon, so that C is defined. *)
Definition seeded_numbers (seed : Z) :=
  let k := between seed 0 2050 5000 in
  let b := between seed 1 200 3000 in
  let u := between seed 2 (5 * b) (10 * b) in
  let epsilon := between seed 3 10 300 in
  let longest := if Z.even seed then between seed 4 8 24 else between seed 4 1000 8000 in
  let budget := between seed 5 (epsilon * longest / 1000 + 1) (longest - 2) in
  let shortest := between seed 6 (budget + 1) longest in
  (k, b, u, epsilon, budget, shortest, longest).

Open Scope R_scope.

Ltac print_line name s low high :=
  lazymatch s with
  | Build_setting ?k ?b ?u ?epsilon ?budget ?shortest ?longest =>
      let budget := constr:(IZR budget) in
      let shortest := constr:(IZR shortest) in
      let longest := constr:(IZR longest) in
      idtac "POINT" name k b u epsilon budget shortest longest low high
  end.

Ltac print_enclosure quantity s :=
  assert_succeeds (
    assert (quantity s = 0); [
      expand_printed;
      lazymatch goal with |- ?formula = 0 =>
        interval_intro formula with (i_prec 64, i_decimal) as enclosure end;
      lazymatch goal with _ : ?low <= _ <= ?high |- _ => print_line quantity s low high end
    |]).

Ltac print_formulas s :=
  print_enclosure printed_constant s; print_enclosure printed_dropped_mass s;
  print_enclosure printed_token_error s; print_enclosure printed_probability s.

(** The first four numbers count thousandths. *)
Ltac print_seeded count :=
  lazymatch count with
  | O => idtac
  | S ?seed =>
      print_seeded seed;
      lazymatch eval vm_compute in (seeded_numbers (Z.of_nat seed)) with
      | (?k, ?b, ?u, ?epsilon, ?budget, ?shortest, ?longest) =>
          print_formulas (Build_setting (Q2R (k # 1000)) (Q2R (b # 1000)) (Q2R (u # 1000))
                                        (Q2R (epsilon # 1000)) budget shortest longest)
      end
  end.

Goal True.
  let s := eval unfold counterexample in counterexample in
  let least := eval unfold proved_dropped_mass in proved_dropped_mass in
  print_formulas s; print_line proved_dropped_mass s least 1.
  print_seeded 12%nat.
  exact I.
Qed.
