(** The dropped mass of a list of scores is the share of their sum that lies outside the largest
    few. This file defines it, and proves what holds for every list. *)

From Coq Require Import Orders Mergesort Sorted.
From Scissorhands Require Export Sums.

Definition nonnegative (scores : list R) : Prop := Forall (Rle 0) scores.

Definition total : list R -> R := sum (fun x => x).

Module LargestFirst <: TotalLeBool.
  Definition t := R.
  Definition leb (x y : R) := if Rle_dec y x then true else false.
  Lemma leb_total x y : leb x y = true \/ leb y x = true.
  Proof. unfold leb. do 2 destruct Rle_dec; auto; lra. Qed.
End LargestFirst.
Module Descending := Sort LargestFirst.

(** This is the sum of all scores but the [budget] largest. *)
Definition dropped_sum (budget : nat) (scores : list R) : R :=
  total (skipn budget (Descending.sort scores)).

(** This is the paper's delta. Where all scores are zero it is 0 * / 0, which is 0. *)
Definition dropped_mass (budget : nat) (scores : list R) : R :=
  dropped_sum budget scores / total scores.

(** For each cap this is at most the dropped sum, and for the best cap the two are equal. It needs
    no sorting, so its expectation is easy to find. *)
Definition capped_estimate (budget : nat) (cap : R) (scores : list R) : R :=
  sum (fun x => Rmin x cap) scores - INR budget * cap.

Lemma sum_middle (term : R -> R) before x after :
  sum term (before ++ x :: after) = term x + sum term (before ++ after).
Proof. symmetry. apply (sum_permutation term (x :: _)), Permutation_middle. Qed.

Lemma total_nonnegative scores : nonnegative scores -> 0 <= total scores.
Proof. unfold total. induction 1; simpl; lra. Qed.

Lemma sorted_nonnegative scores : nonnegative scores -> nonnegative (Descending.sort scores).
Proof. apply Permutation_Forall, Descending.Permuted_sort. Qed.

Lemma sorted_descends scores : StronglySorted Rge (Descending.sort scores).
Proof.
  apply Sorted_StronglySorted; [exact Rge_trans|].
  induction (Descending.Sorted_sort scores) as [|x rest _ IH Hhead]; constructor; [exact IH|].
  destruct Hhead as [|y rest' Hy]; constructor. destruct Rle_dec; [lra | discriminate].
Qed.

Lemma capped_estimate_of_sorted budget cap scores :
  capped_estimate budget cap scores = capped_estimate budget cap (Descending.sort scores).
Proof.
  unfold capped_estimate. now rewrite (sum_permutation _ _ _ (Descending.Permuted_sort scores)).
Qed.

Lemma capped_estimate_le budget cap scores :
  0 <= cap -> capped_estimate budget cap scores <= dropped_sum budget scores.
Proof.
  intros Hcap. rewrite capped_estimate_of_sorted. unfold capped_estimate, dropped_sum, total.
  revert budget. induction (Descending.sort scores) as [|x rest IH]; intros budget.
  - rewrite skipn_nil. pose proof (pos_INR budget). simpl. nra.
  - pose proof (Rmin_l x cap). pose proof (Rmin_r x cap). destruct budget as [|budget].
    + specialize (IH O). simpl in *. lra.
    + specialize (IH budget). rewrite S_INR. simpl. lra.
Qed.

(** The best cap is the largest dropped score, or 0 if none is dropped. *)
Lemma capped_estimate_attains budget scores :
  nonnegative scores ->
  exists cap, 0 <= cap /\ capped_estimate budget cap scores = dropped_sum budget scores.
Proof.
  intros Hscores. apply sorted_nonnegative in Hscores.
  exists (nth budget (Descending.sort scores) 0).
  rewrite capped_estimate_of_sorted. unfold capped_estimate, dropped_sum, total.
  revert budget Hscores.
  induction (sorted_descends scores) as [|x rest _ IH Hlargest]; intros budget Hscores.
  - rewrite skipn_nil. destruct budget; simpl; lra.
  - inversion_clear Hscores as [|? ? Hx Hrest]. destruct budget as [|budget].
    + assert (sum (fun y => Rmin y x) rest = sum (fun y => y) rest).
      { clear - Hlargest. induction Hlargest; simpl; rewrite ?Rmin_left; lra. }
      simpl. rewrite Rmin_left; lra.
    + assert (nth budget rest 0 <= x).
      { destruct (nth_in_or_default budget rest 0) as [Hin | ->]; [|exact Hx].
        apply Rge_le. revert Hin. now apply Forall_forall. }
      specialize (IH budget Hrest). rewrite S_INR. simpl. rewrite Rmin_right; lra.
Qed.

Lemma dropped_sum_range budget scores :
  nonnegative scores -> 0 <= dropped_sum budget scores <= total scores.
Proof.
  intros Hscores. apply sorted_nonnegative in Hscores. unfold dropped_sum, total.
  rewrite (sum_permutation _ _ _ (Descending.Permuted_sort scores)). revert budget.
  induction Hscores as [|x rest Hx _ IH]; intros [|budget];
    [| | specialize (IH O) | specialize (IH budget)]; simpl in *; lra.
Qed.

(** These two facts hold where all scores are zero too, so no later proof divides. *)
Lemma dropped_mass_is_share budget scores :
  nonnegative scores ->
  0 <= dropped_mass budget scores <= 1 /\
  dropped_mass budget scores * total scores = dropped_sum budget scores.
Proof.
  intros Hscores. pose proof (dropped_sum_range budget scores Hscores). unfold dropped_mass.
  destruct (Req_dec (total scores) 0) as [Hzero | Hpositive].
  - replace (dropped_sum budget scores) with 0; lra.
  - assert (dropped_sum budget scores / total scores * total scores = dropped_sum budget scores)
      by now field.
    assert (0 < total scores) by lra. nra.
Qed.

Lemma nonnegative_middle before x after :
  nonnegative before -> 0 <= x -> nonnegative after -> nonnegative (before ++ x :: after).
Proof. intros. apply Forall_app. auto. Qed.

(** Raising one score raises the dropped sum, by no more than the score rose. *)
Lemma dropped_sum_rises budget before x y after :
  nonnegative before -> nonnegative after -> 0 <= x <= y ->
  0 <= dropped_sum budget (before ++ y :: after) - dropped_sum budget (before ++ x :: after)
    <= y - x.
Proof.
  intros Hbefore Hafter Hxy.
  destruct (capped_estimate_attains budget (before ++ x :: after)) as (cap_x & Hcap_x & Hx).
  { apply nonnegative_middle; auto; lra. }
  destruct (capped_estimate_attains budget (before ++ y :: after)) as (cap_y & Hcap_y & Hy).
  { apply nonnegative_middle; auto; lra. }
  generalize (capped_estimate_le budget _ (before ++ y :: after) Hcap_x),
    (capped_estimate_le budget _ (before ++ x :: after) Hcap_y).
  rewrite <- Hx, <- Hy. unfold capped_estimate. rewrite !sum_middle.
  assert (Hmin : forall cap, 0 <= Rmin y cap - Rmin x cap <= y - x).
  { intros cap. unfold Rmin. do 2 destruct Rle_dec; lra. }
  generalize (Hmin cap_x), (Hmin cap_y). lra.
Qed.

Lemma dropped_mass_lipschitz budget before after a x y :
  nonnegative before -> nonnegative after -> 0 < a -> a <= x -> a <= y ->
  Rabs (dropped_mass budget (before ++ y :: after) - dropped_mass budget (before ++ x :: after))
    <= Rabs (y - x) / a.
Proof.
  intros Hbefore Hafter Ha. revert x y.
  enough (Hordered : forall x y, a <= x <= y ->
    Rabs (dropped_mass budget (before ++ y :: after) - dropped_mass budget (before ++ x :: after))
      <= Rabs (y - x) / a).
  { intros x y Hx Hy. destruct (Rle_dec x y).
    - apply Hordered. lra.
    - rewrite Rabs_minus_sym, (Rabs_minus_sym y). apply Hordered. lra. }
  intros x y Hxy.
  pose proof (dropped_sum_rises budget before x y after Hbefore Hafter ltac:(lra)) as Hrise.
  destruct (dropped_mass_is_share budget (before ++ x :: after)) as [Hshare Hx].
  { apply nonnegative_middle; auto; lra. }
  destruct (dropped_mass_is_share budget (before ++ y :: after)) as [_ Hy].
  { apply nonnegative_middle; auto; lra. }
  assert (Hothers : 0 <= total (before ++ after)) by (apply total_nonnegative, Forall_app; auto).
  rewrite <- Hx, <- Hy in Hrise. clear Hx Hy. unfold total in *. rewrite !sum_middle in Hrise.
  apply Rmult_le_reg_r with a; [exact Ha|]. unfold Rdiv.
  rewrite Rmult_assoc, Rinv_l, (Rabs_pos_eq (y - x)) by lra.
  unfold Rabs. destruct Rcase_abs; nra.
Qed.

(** The left side is made of sums over single scores and of the square of one, and bounds the
    dropped mass from below. It is best where [centre] is the mean of the total, and [spread] its
    standard deviation. *)
Lemma dropped_mass_minorant budget cap centre spread scores :
  nonnegative scores -> 0 <= cap -> 0 < spread ->
  capped_estimate budget cap scores - (total scores - centre + spread) ^ 2 / (4 * spread)
    <= centre * dropped_mass budget scores.
Proof.
  intros Hscores Hcap Hspread. pose proof (capped_estimate_le budget cap scores Hcap).
  destruct (dropped_mass_is_share budget scores Hscores) as [Hshare Hproduct].
  set (excess := total scores - centre). set (parabola := _ / (4 * spread)).
  assert (parabola * (4 * spread) = (excess + spread) ^ 2) by (unfold parabola; field; lra).
  assert (0 <= parabola) by (pose proof (pow2_ge_0 (excess + spread)); nra).
  assert (excess <= parabola) by (pose proof (pow2_ge_0 (excess - spread)); nra).
  assert (dropped_mass budget scores * excess <= parabola) by nra.
  unfold excess in *. lra.
Qed.

Example dropped_mass_of_three_scores : dropped_mass 1 [2; 5; 3] = 1 / 2.
Proof.
  unfold dropped_mass, dropped_sum, total, Descending.sort.
  repeat (simpl; destruct Rle_dec; try lra). simpl. lra.
Qed.
