(** The expectation of a function of n independent scores with one density is defined here as n
    nested Riemann integrals. This file proves its rules, and that the dropped mass has one. *)

From Coq Require Import Reals Lra List.
Set Warnings "-ambiguous-paths".
From Coquelicot Require Import Coquelicot.
From Scissorhands Require Import DroppedMass Integrability.
Import ListNotations.
Open Scope R_scope.

(** A distribution of scores is given by a density on the interval from 0 to [width]. *)
Record distribution := { density : R -> R; width : R }.

Record is_probability (law : distribution) : Prop := {
  width_positive : 0 < width law;
  density_nonnegative : forall x, 0 <= x <= width law -> 0 <= density law x;
  density_continuous : forall x, 0 <= x <= width law -> continuous (density law) x;
  density_normalised : is_RInt (density law) 0 (width law) 1
}.

(** This says that [term], a function of one score, has the mean [value]. *)
Definition has_mean (law : distribution) (term : R -> R) (value : R) : Prop :=
  is_RInt (fun x => density law x * term x) 0 (width law) value.

(** This says that each of the n nested integrals of [F] exists, and that the outermost is [value].
    [inner x] is the expectation when the first score is x. *)
Fixpoint has_expectation (law : distribution) (n : nat) (F : list R -> R) (value : R) : Prop :=
  match n with
  | O => F [] = value
  | S n => exists inner : R -> R,
      (forall x, 0 <= x -> has_expectation law n (fun rest => F (x :: rest)) (inner x)) /\
      has_mean law inner value
  end.

(** This computes the same integrals. Its result means something only where they exist. *)
Fixpoint nested_integral (law : distribution) (n : nat) (F : list R -> R) : R :=
  match n with
  | O => F []
  | S n => RInt (fun x => density law x * nested_integral law n (fun rest => F (x :: rest)))
                0 (width law)
  end.

Section Rules.

Context (law : distribution) (Hlaw : is_probability law).

Lemma mean_rewrite g h v w :
  has_mean law g v -> (forall x, g x = h x) -> v = w -> has_mean law h w.
Proof. intros H Hsame <-. revert H. apply is_RInt_ext. intros x _. now rewrite Hsame. Qed.

Lemma mean_constant c : has_mean law (fun _ => c) c.
Proof.
  generalize (is_RInt_scal _ _ _ c _ (density_normalised law Hlaw)).
  change (scal c 1) with (c * 1). rewrite Rmult_1_r.
  apply is_RInt_ext. intros x _. apply Rmult_comm.
Qed.

Lemma mean_linear c g h v w :
  has_mean law g v -> has_mean law h w -> has_mean law (fun x => c * g x + h x) (c * v + w).
Proof.
  intros Hg Hh. generalize (is_RInt_plus _ _ _ _ _ _ (is_RInt_scal _ _ _ c _ Hg) Hh).
  apply is_RInt_ext. intros x _. cbn. ring.
Qed.

Lemma expectation_rewrite n : forall F G v w,
  has_expectation law n F v -> (forall scores, F scores = G scores) -> v = w ->
  has_expectation law n G w.
Proof.
  induction n as [|n IH]; intros F G v w H Hsame <-; simpl in *; [congruence|].
  destruct H as (inner & Hinner & Hmean). exists inner. split; [|exact Hmean].
  intros x Hx. now apply (IH _ _ _ _ (Hinner x Hx)).
Qed.

Lemma expectation_constant n c : has_expectation law n (fun _ => c) c.
Proof. induction n; [reflexivity|]. exists (fun _ => c). auto using mean_constant. Qed.

Lemma expectation_linear n c : forall F G v w,
  has_expectation law n F v -> has_expectation law n G w ->
  has_expectation law n (fun scores => c * F scores + G scores) (c * v + w).
Proof.
  induction n as [|n IH]; simpl; intros F G v w; [congruence|].
  intros (f & Hf & Hv) (g & Hg & Hw). exists (fun x => c * f x + g x). auto using mean_linear.
Qed.

Lemma expectation_affine n c d F v :
  has_expectation law n F v -> has_expectation law n (fun scores => c * F scores + d) (c * v + d).
Proof.
  intros H. apply (expectation_linear n c F (fun _ => d)); auto using expectation_constant.
Qed.

Lemma expectation_monotone n : forall F G v w,
  has_expectation law n F v -> has_expectation law n G w ->
  (forall scores, nonnegative scores -> F scores <= G scores) -> v <= w.
Proof.
  induction n as [|n IH]; simpl; intros F G v w.
  - intros <- <- Hle. apply Hle. constructor.
  - intros (f & Hf & Hv) (g & Hg & Hw) Hle. pose proof (width_positive law Hlaw).
    apply is_RInt_le with (2 := Hv) (3 := Hw); [lra|]. intros x Hx.
    apply Rmult_le_compat_l; [apply Hlaw; lra|]. assert (Hx0 : 0 <= x) by lra.
    apply (IH _ _ _ _ (Hf x Hx0) (Hg x Hx0)). intros rest Hrest. apply Hle. now constructor.
Qed.

Lemma expectation_unique n F v w : has_expectation law n F v -> has_expectation law n F w -> v = w.
Proof. intros. apply Rle_antisym; apply (expectation_monotone n F F); auto using Rle_refl. Qed.

Lemma expectations_are_near n F G v w gap :
  has_expectation law n F v -> has_expectation law n G w ->
  (forall scores, nonnegative scores -> Rabs (F scores - G scores) <= gap) -> Rabs (v - w) <= gap.
Proof.
  intros Hv Hw Hnear. apply Rabs_le_between'.
  enough (1 * w + - gap <= v <= 1 * w + gap) by lra. split.
  - apply (expectation_monotone n _ _ _ _ (expectation_affine n 1 (- gap) G w Hw) Hv).
    intros scores H. apply Hnear, Rabs_le_between' in H. lra.
  - apply (expectation_monotone n _ _ _ _ Hv (expectation_affine n 1 gap G w Hw)).
    intros scores H. apply Hnear, Rabs_le_between' in H. lra.
Qed.

Lemma expectation_of_sum n term v :
  has_mean law term v -> has_expectation law n (sum term) (INR n * v).
Proof.
  intros Hv. induction n as [|n IH]; [simpl; ring|].
  exists (fun x => 1 * term x + INR n * v). split.
  - intros x _. apply (expectation_rewrite _ _ _ _ _ (expectation_affine n 1 (term x) _ _ IH));
      intros; simpl; ring.
  - apply (mean_rewrite _ _ _ _ (mean_linear 1 _ _ _ _ Hv (mean_constant (INR n * v))));
      intros; rewrite ?S_INR; ring.
Qed.

(** The variance of a total of n scores is n times that of one. *)
Lemma expectation_of_squared_total n mean square :
  has_mean law (fun x => x) mean -> has_mean law (fun x => x ^ 2) square ->
  forall shift, has_expectation law n (fun scores => (total scores + shift) ^ 2)
                  (INR n * (square - mean ^ 2) + (INR n * mean + shift) ^ 2).
Proof.
  intros Hmean Hsquare. unfold total. induction n as [|n IH]; intros shift; [simpl; ring|].
  set (variance := INR n * (square - mean ^ 2)). set (offset := INR n * mean + shift).
  exists (fun x => variance + (offset + x) ^ 2). split.
  - intros x _. apply (expectation_rewrite _ _ _ _ _ (IH (x + shift)));
      intros; unfold variance, offset; simpl; ring.
  - apply (mean_rewrite _ _ _ _ (mean_linear 1 _ _ _ _ Hsquare
      (mean_linear (2 * offset) _ _ _ _ Hmean (mean_constant (variance + offset ^ 2)))));
      intros; unfold variance, offset; rewrite ?S_INR; ring.
Qed.

Lemma has_mean_despite_zero g :
  (forall x, 0 <= x -> Rabs (g x) <= 1) -> (forall x, 0 < x -> continuous g x) ->
  ex_RInt (fun x => density law x * g x) 0 (width law).
Proof.
  intros Hbounded Hcontinuous. destruct Hlaw as [Hwidth Hdensity Hsmooth _].
  destruct (continuity_ab_maj (density law) 0 (width law)) as (peak & Hpeak & _); [lra| |].
  { intros x Hx. now apply continuity_pt_filterlim, Hsmooth. }
  apply integrable_despite_zero with (limit := density law peak); [exact Hwidth| |]; intros x Hx.
  - rewrite Rabs_mult, (Rabs_pos_eq (density law x)) by auto.
    generalize (Hbounded x (proj1 Hx)), (Hpeak x Hx), (Hdensity x Hx). nra.
  - apply (continuous_mult (density law) g); [apply Hsmooth | apply Hcontinuous]; lra.
Qed.

(** The induction integrates the last n scores away, with the scores before them held fixed. Each
    integral keeps the bound of 1 and the Lipschitz constants, so the next one exists. *)
Lemma dropped_mass_has_expectation budget n :
  has_expectation law n (dropped_mass budget) (nested_integral law n (dropped_mass budget)).
Proof.
  enough (H : forall before, nonnegative before ->
    let F := fun rest => dropped_mass budget (before ++ rest) in
    has_expectation law n F (nested_integral law n F)) by (apply (H []); constructor).
  induction n as [|n IH]; intros before Hbefore; [reflexivity|].
  set (inner := fun x =>
    nested_integral law n (fun rest => dropped_mass budget (before ++ x :: rest))).
  assert (Hinner : forall x, 0 <= x ->
    has_expectation law n (fun rest => dropped_mass budget (before ++ x :: rest)) (inner x)).
  { intros x Hx. unfold inner.
    replace (fun rest => dropped_mass budget (before ++ x :: rest))
      with (fun rest => dropped_mass budget ((before ++ [x]) ++ rest)).
    - apply IH, nonnegative_middle; auto. constructor.
    - apply FunctionalExtensionality.functional_extensionality. intros rest.
      now rewrite <- app_assoc. }
  exists inner. split; [exact Hinner|].
  apply (RInt_correct (fun x => density law x * inner x)), has_mean_despite_zero.
  - intros x Hx. rewrite <- (Rminus_0_r (inner x)).
    apply (expectations_are_near n _ _ _ _ _ (Hinner x Hx) (expectation_constant n 0)).
    intros rest Hrest. apply Rabs_le.
    destruct (dropped_mass_is_share budget (before ++ x :: rest)); [|lra].
    now apply nonnegative_middle.
  - apply continuous_if_lipschitz_away_from_zero. intros a x y Ha Hx Hy.
    apply (expectations_are_near n _ _ _ _ _ (Hinner y ltac:(lra)) (Hinner x ltac:(lra))).
    intros rest Hrest. now apply dropped_mass_lipschitz.
Qed.

(** Three integrals over one score bound the expected dropped mass of any number of them. *)
Lemma expected_dropped_mass_at_least budget n cap spread mean square capped expected :
  0 <= cap -> 0 < spread ->
  has_mean law (fun x => x) mean -> has_mean law (fun x => x ^ 2) square ->
  has_mean law (fun x => Rmin x cap) capped ->
  has_expectation law n (dropped_mass budget) expected ->
  INR n * capped - INR budget * cap - (INR n * (square - mean ^ 2) + spread ^ 2) / (4 * spread)
    <= INR n * mean * expected.
Proof.
  intros Hcap Hspread Hmean Hsquare Hcapped Hexpected. set (centre := INR n * mean).
  pose proof (expectation_linear n (- / (4 * spread)) _ _ _ _
    (expectation_of_squared_total n _ _ Hmean Hsquare (spread - centre))
    (expectation_affine n 1 (- INR budget * cap) _ _ (expectation_of_sum n _ _ Hcapped)))
    as Hminorant.
  pose proof (expectation_affine n centre 0 _ _ Hexpected) as Hscaled.
  apply expectation_monotone with (2 := Hscaled) in Hminorant; [fold centre in Hminorant; lra|].
  intros scores Hscores.
  generalize (dropped_mass_minorant budget cap centre spread scores Hscores Hcap Hspread).
  unfold capped_estimate. lra.
Qed.

(** As the dropped mass is at most 1, leaving some outcomes out lowers its expectation by no more
    than their probability. *)
Lemma expected_dropped_mass_on_event budget n (event : list R -> bool) expected chance part :
  has_expectation law n (dropped_mass budget) expected ->
  has_expectation law n (fun scores => if event scores then 1 else 0) chance ->
  has_expectation law n (fun scores => if event scores then dropped_mass budget scores else 0)
    part ->
  chance <= 1 /\ expected - (1 - chance) <= part.
Proof.
  intros Hexpected Hchance Hpart. split.
  - apply (expectation_monotone n _ _ _ _ Hchance (expectation_constant n 1)).
    intros scores _. destruct event; lra.
  - enough (1 * expected + chance <= 1 * part + 1) by lra.
    apply (expectation_monotone n _ _ _ _ (expectation_linear n 1 _ _ _ _ Hexpected Hchance)
                                          (expectation_affine n 1 1 _ _ Hpart)).
    intros scores Hscores. destruct (dropped_mass_is_share budget scores Hscores), event; lra.
Qed.

End Rules.
