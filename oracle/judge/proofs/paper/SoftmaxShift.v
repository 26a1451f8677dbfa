(* If the differences between two sets of logits lie within a range R, then the total variation
   between their softmaxes is at most tanh (R / 4). This is the softmax lemma of docs/theory.md. *)
From Scissorhands Require Import Perturbation WeightedMeans.

Definition normaliser (logits : nat -> R) tokens := sum (fun i => exp (logits i)) tokens.

Lemma attention_is_distribution logits tokens :
  tokens <> [] -> is_distribution (attention tokens logits) tokens.
Proof.
  intros H. split; [auto using attention_pos, Rlt_le|].
  unfold attention, Rdiv. rewrite sum_times. now apply Rinv_r, Rgt_not_eq, exps_pos.
Qed.

Lemma tanh_of_quarter range : tanh (range / 4) = (exp (range / 2) - 1) / (exp (range / 2) + 1).
Proof.
  replace (range / 2) with (range / 4 + range / 4) by lra.
  unfold tanh, sinh, cosh. rewrite exp_plus, exp_Ropp. pose proof (exp_pos (range / 4)).
  field. nra.
Qed.

(* A set has the mass [a] and then [b]. If its odds grow by at most k^2, this bounds its gain. *)
Lemma gain_from_odds a b k :
  0 <= a -> b <= 1 -> 1 <= k -> b * (1 - a) <= k * k * (a * (1 - b)) ->
  b - a <= (k - 1) / (k + 1).
Proof.
  intros Ha Hb Hk Hodds.
  assert (Hmeans : 0 <= (k * k - 1) * (a - (1 - b))²) by (apply Rmult_le_pos, Rle_0_sqr; nra).
  assert (Hgain : 1 + (b - a) <= k * (1 - (b - a))).
  { apply Rsqr_incr_0_var; [unfold Rsqr in *; lra | nra]. }
  apply Rmult_le_reg_r with (k + 1); [lra|]. unfold Rdiv. rewrite Rmult_assoc, Rinv_l; lra.
Qed.

Lemma total_variation_from_ratios p q tokens least k :
  is_distribution p tokens -> is_distribution q tokens -> 0 < least -> 1 <= k ->
  (forall i, In i tokens -> p i * least <= q i <= p i * (least * (k * k))) ->
  total_variation p q tokens <= (k - 1) / (k + 1).
Proof.
  intros [Hp Hp1] [Hq Hq1] Hleast Hk Hratio.
  (* The set is that of the tokens that gain. *)
  set (gaining (w : nat -> R) i := if Rle_dec (p i) (q i) then w i else 0).
  set (a := sum (gaining p) tokens). set (b := sum (gaining q) tokens).
  assert (Hmass : forall w, (forall i, 0 <= w i) ->
                            0 <= sum (gaining w) tokens <= sum w tokens).
  { intros w Hw. split; [apply sum_nonneg | apply sum_le];
      intros i; specialize (Hw i); unfold gaining; destruct Rle_dec; intros; lra. }
  assert (Ha : 0 <= a <= 1) by (rewrite <- Hp1; now apply Hmass).
  assert (Hb : 0 <= b <= 1) by (rewrite <- Hq1; now apply Hmass).
  assert (Hinside : b <= a * (least * (k * k))).
  { unfold a. rewrite <- sum_times. apply sum_le. intros i Hi%Hratio.
    unfold gaining. destruct Rle_dec; lra. }
  assert (Houtside : (sum p tokens - a) * least <= sum q tokens - b).
  { unfold a, b. rewrite <- !sum_minus, <- sum_times. apply sum_le. intros i Hi%Hratio.
    unfold gaining. destruct Rle_dec; lra. }
  rewrite Hp1, Hq1 in Houtside. replace (total_variation p q tokens) with (b - a).
  - apply gain_from_odds; try easy. apply Rmult_le_reg_r with least; [assumption|].
    apply Rle_trans with (b * (1 - b)); nra.
  - unfold a, b. rewrite <- sum_minus. apply sum_ext. intros i _.
    unfold gaining, gain, Rmax. repeat destruct Rle_dec; lra.
Qed.

Theorem softmax_shift_bound logits moved tokens least range :
  tokens <> [] ->
  (forall i, In i tokens -> least <= moved i - logits i <= least + range) ->
  total_variation (attention tokens logits) (attention tokens moved) tokens <= tanh (range / 4).
Proof.
  intros Hsome Hrange. rewrite tanh_of_quarter.
  pose proof (exps_pos tokens logits Hsome) as Hbefore.
  pose proof (exps_pos tokens moved Hsome) as Hafter.
  set (common := normaliser logits tokens / normaliser moved tokens).
  assert (Hcommon : 0 < common) by now apply Rdiv_lt_0_compat.
  apply total_variation_from_ratios with (common * exp least);
    auto using attention_is_distribution, Rmult_lt_0_compat, exp_pos.
  - rewrite <- exp_0. apply exp_le. destruct tokens as [|i]; [easy|].
    specialize (Hrange i (in_eq _ _)). lra.
  - intros i Hi%Hrange.
    replace (attention tokens moved i)
      with (attention tokens logits i * (common * exp (moved i - logits i))).
    + rewrite (Rmult_assoc common), <- !exp_plus. pose proof (attention_pos _ logits Hsome i).
      split; repeat apply Rmult_le_compat_l; try apply exp_le; lra.
    + unfold attention, common, normaliser, Rminus. rewrite exp_plus, exp_Ropp.
      pose proof (exp_pos (logits i)). field. lra.
Qed.

(* Two logits that trade places reach the bound, for every range. *)
Example swapped_logits_reach_the_bound range :
  0 <= range ->
  let logits i := nth i [range / 2; 0] 0 in
  let moved i := nth i [0; range / 2] 0 in
  let tokens := [0; 1]%nat in
  (forall i, In i tokens -> - range / 2 <= moved i - logits i <= - range / 2 + range) /\
  total_variation (attention tokens logits) (attention tokens moved) tokens = tanh (range / 4).
Proof.
  intros Hrange. split; [intros i [<-|[<-|[]]]; simpl; lra|].
  rewrite tanh_of_quarter. unfold total_variation, gain, attention. simpl.
  assert (Hk : exp 0 <= exp (range / 2)) by (apply exp_le; lra).
  rewrite exp_0 in *. set (k := exp (range / 2)) in *.
  rewrite !Rplus_0_r, (Rplus_comm 1 k). assert (0 < / (k + 1)) by (apply Rinv_0_lt_compat; lra).
  unfold Rdiv. rewrite Rmax_left, Rmax_right; nra.
Qed.
