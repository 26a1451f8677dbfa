(* The repaired bound for one step, from docs/theory.md: how far the output of attention moves
   when some tokens are dropped and the others are rounded. The values lie in any normed space. *)
From Coquelicot Require Import Hierarchy.
From Scissorhands Require Import Perturbation WeightedMeans SoftmaxShift.

Section OneStep.
  Context {V : NormedModule R_AbsRing}.

  (* This is [output], for values that are vectors. *)
  Definition mean_value (logits : nat -> R) (values : nat -> V) tokens : V :=
    mix (attention tokens logits) values tokens.

  Context (logits : nat -> R) (values : nat -> V) (kept dropped : list nat).

  Let tokens := kept ++ dropped.
  Let weight := attention tokens logits.
  Let full_output := mean_value logits values tokens.
  Let kept_output := mean_value logits values kept.

  (* These are the members of StepBound, in reference/theory/step_bound.hpp. *)
  Definition dropped_mass := sum weight dropped.
  Definition by_values := sum (fun i => weight i * distance (values i) kept_output) dropped.
  Definition by_diameter := dropped_mass * diameter values tokens.
  Definition by_norm := 2 * dropped_mass * largest (fun i => norm (values i)) tokens.

  Lemma some_token_exists : kept <> [] -> tokens <> [].
  Proof. now intros H [? _]%app_eq_nil. Qed.

  (* The kept tokens balance about their own mean, so the dropped ones make the whole error. *)
  Lemma error_of_dropping :
    kept <> [] ->
    minus full_output kept_output = mix weight (fun i => minus (values i) kept_output) dropped.
  Proof.
    intros Hkept. pose proof (some_token_exists Hkept) as Htokens.
    rewrite <- (mean_of_constant weight kept_output tokens) at 1
      by now apply attention_is_distribution.
    unfold full_output, mean_value. rewrite mix_minus_values. unfold tokens at 1. rewrite mix_app.
    rewrite (mix_ext weight
      (fun i => normaliser logits kept / normaliser logits tokens * attention kept logits i)
      _ kept).
    - rewrite mix_scaled, <- mix_minus_values, mean_of_constant
        by now apply attention_is_distribution.
      rewrite (@minus_eq_zero V), (@scal_zero_r _ V). apply plus_zero_l.
    - intros i _. unfold weight, attention, normaliser. field.
      split; now apply Rgt_not_eq, exps_pos.
  Qed.

  Theorem one_step_bound :
    kept <> [] ->
    distance full_output kept_output <= by_values /\
    by_values <= by_diameter /\ by_diameter <= by_norm.
  Proof.
    intros Hkept.
    destruct (attention_is_distribution logits tokens (some_token_exists Hkept)) as [Hweight _].
    repeat split.
    - unfold distance. rewrite error_of_dropping by assumption. now apply norm_of_mix.
    - apply weighted_sum_le; [assumption|]. intros i Hi. unfold tokens.
      apply mean_is_within_diameter; auto using attention_is_distribution with datatypes.
    - generalize (diameter_le_twice_the_longest values tokens),
        (sum_nonneg weight dropped (fun i _ => Hweight i)).
      unfold by_diameter, by_norm, dropped_mass. nra.
  Qed.

  (* Rounding the kept keys moves each logit, and [range] is the spread of those moves. *)
  Definition by_rounding (rounded_logits : nat -> R) (rounded_values : nat -> V) range :=
    tanh (range / 4) * diameter values kept +
    sum (fun i => attention kept rounded_logits i * distance (values i) (rounded_values i)) kept.

  Theorem one_step_bound_with_rounding rounded_logits rounded_values least range :
    kept <> [] ->
    (forall i, In i kept -> least <= rounded_logits i - logits i <= least + range) ->
    distance full_output (mean_value rounded_logits rounded_values kept) <=
    by_values + by_rounding rounded_logits rounded_values range.
  Proof.
    intros Hkept Hrange.
    destruct (attention_is_distribution logits kept Hkept) as [_ Hexact].
    destruct (attention_is_distribution rounded_logits kept Hkept) as [Hweight Hrounded].
    eapply Rle_trans; [apply (distance_triangle _ kept_output)|].
    apply Rplus_le_compat; [now apply one_step_bound|].
    eapply Rle_trans; [apply (distance_triangle _ (mean_value rounded_logits values kept))|].
    apply Rplus_le_compat; [|now apply moving_the_values].
    rewrite distance_symmetric. eapply Rle_trans; [apply moving_the_weights; congruence|].
    apply Rmult_le_compat_r; [apply diameter_nonneg|].
    now apply softmax_shift_bound with least.
  Qed.
End OneStep.

(** * Examples on the real line *)

Ltac compute_on_the_line :=
  cbv -[Rplus Rmult Ropp Rinv Rabs Rmax IZR exp ln tanh Rlt Rle];
  rewrite ?exp_0, ?exp_ln by lra.

Ltac settle_absolute_values :=
  repeat match goal with
         | |- context [Rabs ?x] =>
             first [rewrite (Rabs_pos_eq x) by lra | rewrite (Rabs_left1 x) by lra]
         | |- context [Rmax ?x ?y] =>
             first [rewrite (Rmax_left x y) by lra | rewrite (Rmax_right x y) by lra]
         end.

(* Two tokens have equal logits and the values 1 and -1, and the second is dropped. The error
   equals all three forms of the bound. It is twice the dropped mass times the longest value, so
   Lemma B.4 of the paper, which lacks the factor 2, is false. *)
Example opposed_values_reach_the_bound :
  let logits _ := 0 in
  let values i : R_NormedModule := nth i [1; -1] 0 in
  let kept := [0%nat] in
  let dropped := [1%nat] in
  distance (mean_value logits values (kept ++ dropped)) (mean_value logits values kept) = 1 /\
  by_values logits values kept dropped = 1 /\
  by_diameter logits values kept dropped = 1 /\
  by_norm logits values kept dropped = 1 /\
  dropped_mass logits kept dropped * largest (fun i => norm (values i)) (kept ++ dropped) = 1 / 2.
Proof. compute_on_the_line. settle_absolute_values. lra. Qed.

(* Dropping a low value adds 1 to the output, swapping the kept logits adds 2, and rounding the
   values up adds 1. The bound is 4 too, so none of its three terms can be made smaller. *)
Example all_three_errors_reach_the_bound :
  let logits i := nth i [ln 3; 0; ln 4] 0 in
  let values i : R_NormedModule := nth i [0; 4; -1] 0 in
  let rounded_logits i := nth i [0; ln 3] 0 in
  let rounded_values i : R_NormedModule := nth i [1; 5] 0 in
  let kept := [0; 1]%nat in
  let dropped := [2%nat] in
  (forall i, In i kept -> - ln 3 <= rounded_logits i - logits i <= - ln 3 + 2 * ln 3) /\
  distance (mean_value logits values (kept ++ dropped))
           (mean_value rounded_logits rounded_values kept) = 4 /\
  by_values logits values kept dropped = 1 /\
  by_rounding values kept rounded_logits rounded_values (2 * ln 3) = 3.
Proof.
  assert (Hpositive : 0 < ln 3) by (rewrite <- ln_1; apply ln_increasing; lra).
  split; [intros i [<-|[<-|[]]]; simpl; lra|].
  unfold by_rounding. rewrite tanh_of_quarter. replace (2 * ln 3 / 2) with (ln 3) by lra.
  compute_on_the_line. settle_absolute_values. lra.
Qed.
