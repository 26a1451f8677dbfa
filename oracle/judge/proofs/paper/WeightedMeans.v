(* Weighted means of vectors in any normed space, and how far a change of the weights moves them.
   Weights and values are functions of a token, and a sum runs over a list of tokens. *)
From Scissorhands Require Import Sums.
From Coquelicot Require Import Hierarchy.

(** * Distributions *)

Definition is_distribution (w : nat -> R) tokens := (forall i, 0 <= w i) /\ sum w tokens = 1.

(* The total variation is the mass that moves on the way from [p] to [q]. *)
Definition gain (p q : nat -> R) i := Rmax 0 (q i - p i).
Definition total_variation p q tokens := sum (gain p q) tokens.

Lemma gain_less_loss p q i : gain p q i - gain q p i = q i - p i.
Proof. unfold gain, Rmax. repeat destruct Rle_dec; lra. Qed.

Lemma total_variation_symmetric p q tokens :
  sum p tokens = sum q tokens -> total_variation p q tokens = total_variation q p tokens.
Proof.
  generalize (sum_ext _ _ tokens (fun i _ => gain_less_loss p q i)). rewrite !sum_minus.
  unfold total_variation. lra.
Qed.

(** * Means of vectors *)

Section Vectors.
  Context {V : NormedModule R_AbsRing}.
  Implicit Types (v : nat -> V) (w p q : nat -> R).

  Definition distance (x y : V) : R := norm (minus x y).

  Definition diameter v tokens :=
    largest (fun i => largest (fun j => distance (v i) (v j)) tokens) tokens.

  Fixpoint mix w v (tokens : list nat) : V :=
    match tokens with [] => zero | i :: rest => plus (scal (w i) (v i)) (mix w v rest) end.

  Lemma distance_symmetric x y : distance x y = distance y x.
  Proof. unfold distance. now rewrite <- norm_opp, opp_minus. Qed.

  Lemma distance_triangle x y z : distance x z <= distance x y + distance y z.
  Proof. unfold distance. rewrite (minus_trans y). apply norm_triangle. Qed.

  Lemma distance_le_diameter v tokens i j :
    In i tokens -> In j tokens -> distance (v i) (v j) <= diameter v tokens.
  Proof.
    intros Hi Hj. eapply Rle_trans; [|apply le_largest, Hi].
    now apply (le_largest (fun j => distance (v i) (v j))).
  Qed.

  Lemma diameter_nonneg v tokens : 0 <= diameter v tokens.
  Proof. do 2 (apply largest_nonneg; intro). apply norm_ge_0. Qed.

  Lemma diameter_le_twice_the_longest v tokens :
    diameter v tokens <= 2 * largest (fun i => norm (v i)) tokens.
  Proof.
    pose proof (largest_nonneg _ tokens (fun i => norm_ge_0 (v i))).
    apply largest_le; [lra|]. intros i Hi%(le_largest (fun i => norm (v i))).
    apply largest_le; [lra|]. intros j Hj%(le_largest (fun i => norm (v i))).
    eapply Rle_trans; [apply norm_triangle|]. rewrite norm_opp. lra.
  Qed.

  Lemma minus_of_sums (a b c d : V) : minus (plus a b) (plus c d) = plus (minus a c) (minus b d).
  Proof.
    unfold minus. rewrite opp_plus, <- !plus_assoc. f_equal.
    rewrite !plus_assoc. f_equal. apply plus_comm.
  Qed.

  Lemma mix_ext p q v tokens :
    (forall i, In i tokens -> p i = q i) -> mix p v tokens = mix q v tokens.
  Proof. induction tokens; simpl; intros H; [easy|]. rewrite H, IHtokens; auto. Qed.

  Lemma mix_app w v first second :
    mix w v (first ++ second) = plus (mix w v first) (mix w v second).
  Proof. induction first; simpl; [now rewrite plus_zero_l | now rewrite IHfirst, plus_assoc]. Qed.

  Lemma mix_scaled (c : R) w v tokens : mix (fun i => c * w i) v tokens = scal c (mix w v tokens).
  Proof.
    induction tokens; simpl; [now rewrite (@scal_zero_r _ V)|].
    now rewrite IHtokens, (@scal_distr_l _ V), (@scal_assoc _ V).
  Qed.

  Lemma mix_of_constant w (x : V) tokens : mix w (fun _ => x) tokens = scal (sum w tokens) x.
  Proof.
    induction tokens; simpl; symmetry; [apply (@scal_zero_l _ V)|].
    rewrite IHtokens. apply (@scal_distr_r _ V).
  Qed.

  Lemma mix_minus_values w v v' tokens :
    minus (mix w v tokens) (mix w v' tokens) = mix w (fun i => minus (v i) (v' i)) tokens.
  Proof.
    induction tokens; simpl; [apply minus_eq_zero|].
    now rewrite minus_of_sums, IHtokens, (@scal_minus_distr_l _ V).
  Qed.

  Lemma mix_minus_weights p q v tokens :
    minus (mix p v tokens) (mix q v tokens) = mix (fun i => p i - q i) v tokens.
  Proof.
    induction tokens; simpl; [apply minus_eq_zero|].
    rewrite minus_of_sums, IHtokens. f_equal. symmetry. apply (@scal_minus_distr_r _ V).
  Qed.

  Lemma norm_of_mix w v tokens :
    (forall i, 0 <= w i) -> norm (mix w v tokens) <= sum (fun i => w i * norm (v i)) tokens.
  Proof.
    intros Hw. induction tokens as [|i rest IH]; simpl; [now rewrite (@norm_zero _ V); right|].
    eapply Rle_trans; [apply (@norm_triangle _ V)|]. apply Rplus_le_compat; [|assumption].
    rewrite <- (Rabs_pos_eq (w i)) at 2 by apply Hw. apply (@norm_scal _ V).
  Qed.

  Lemma moving_the_values w v v' tokens :
    (forall i, 0 <= w i) ->
    distance (mix w v tokens) (mix w v' tokens) <=
    sum (fun i => w i * distance (v i) (v' i)) tokens.
  Proof. intros Hw. unfold distance. rewrite mix_minus_values. now apply norm_of_mix. Qed.

  Lemma mean_of_constant w (x : V) tokens :
    is_distribution w tokens -> mix w (fun _ => x) tokens = x.
  Proof. intros [_ H]. rewrite mix_of_constant, H. apply (@scal_one _ V). Qed.

  (* A mean of some of the values is within the diameter of each value. *)
  Lemma mean_is_within_diameter w v part tokens i :
    is_distribution w part -> incl part tokens -> In i tokens ->
    distance (v i) (mix w v part) <= diameter v tokens.
  Proof.
    intros Hw Hpart Hi. rewrite <- (mean_of_constant w (v i) part Hw). destruct Hw as [Hw Hone].
    eapply Rle_trans; [now apply moving_the_values|].
    rewrite <- (Rmult_1_l (diameter _ _)), <- Hone.
    apply weighted_sum_le; auto using distance_le_diameter.
  Qed.

  (* Each part of the mass that moves goes no farther than the diameter. *)
  Lemma moving_the_weights p q v tokens :
    sum p tokens = sum q tokens ->
    distance (mix q v tokens) (mix p v tokens) <= total_variation p q tokens * diameter v tokens.
  Proof.
    intros Hsame%total_variation_symmetric. set (moved := total_variation p q tokens) in *.
    assert (Hgain : forall a b i, 0 <= gain a b i) by (intros; apply Rmax_l).
    unfold distance. rewrite mix_minus_weights.
    rewrite <- (mix_ext _ _ v tokens (fun i _ => gain_less_loss p q i)), <- mix_minus_weights.
    (* The mass that is lost acts as if it all came from one point, its mean. *)
    assert (exists source, mix (gain q p) v tokens = scal moved source /\
              (0 < moved -> forall i, In i tokens -> distance (v i) source <= diameter v tokens))
      as (source & -> & Hnear).
    { exists (mix (fun i => gain q p i / moved) v tokens). split.
      - rewrite <- mix_scaled. apply mix_ext. intros i Hi.
        destruct (Req_dec moved 0) as [Hzero|]; [|now field].
        generalize (term_le_sum _ _ i Hi (fun j _ => Hgain q p j)), (Hgain q p i).
        fold (total_variation q p tokens). rewrite <- Hsame, Hzero. lra.
      - intros Hmoved i. apply mean_is_within_diameter; [split|apply incl_refl].
        + intros j. apply Rle_mult_inv_pos; auto.
        + unfold Rdiv. rewrite sum_times. fold (total_variation q p tokens).
          rewrite <- Hsame. field. lra. }
    unfold moved at 1, total_variation. rewrite <- mix_of_constant.
    eapply Rle_trans; [apply moving_the_values, Hgain|].
    unfold moved, total_variation. rewrite <- sum_times. apply sum_le. intros i Hi.
    destruct (Hgain p q i) as [Hpositive|<-]; [|lra].
    apply Rmult_le_compat_l, Hnear, Hi; [apply Hgain|].
    exact (Rlt_le_trans _ _ _ Hpositive (term_le_sum _ _ i Hi (fun j _ => Hgain p q j))).
  Qed.
End Vectors.
