(* Exact sums and maxima over lists of real numbers. *)
From Coq Require Export Reals List Permutation Lra Lia Psatz.
Export ListNotations.
Open Scope R_scope.

Fixpoint sum {A} (f : A -> R) (l : list A) : R :=
  match l with [] => 0 | x :: rest => f x + sum f rest end.

Definition count {A} (l : list A) : R := INR (length l).

Fixpoint largest {A} (f : A -> R) (l : list A) : R :=
  match l with [] => 0 | [x] => f x | x :: rest => Rmax (f x) (largest f rest) end.

(* This settles a linear goal with absolute values, minima and maxima, by trying every case. *)
Ltac by_cases :=
  unfold Rabs, Rmax, Rmin in *;
  repeat match goal with
  | |- context [Rcase_abs ?x] => destruct (Rcase_abs x)
  | |- context [Rle_dec ?x ?y] => destruct (Rle_dec x y)
  | _ : context [Rcase_abs ?x] |- _ => destruct (Rcase_abs x)
  | _ : context [Rle_dec ?x ?y] |- _ => destruct (Rle_dec x y)
  end; lra.

Lemma abs_between x b : Rabs x <= b <-> - b <= x <= b.
Proof. split; intros; by_cases. Qed.

Lemma abs_above x : - Rabs x <= x <= Rabs x.
Proof. by_cases. Qed.

Lemma abs_via y x z : Rabs (x - z) <= Rabs (x - y) + Rabs (y - z).
Proof. by_cases. Qed.

Lemma abs_by_distance x y : Rabs x <= Rabs y + Rabs (x - y).
Proof. by_cases. Qed.

Lemma abs_scale c x : 0 <= c -> Rabs (c * x) = c * Rabs x.
Proof. intros. now rewrite Rabs_mult, (Rabs_pos_eq c). Qed.

Lemma product_le a b c d : 0 <= a <= c -> 0 <= b <= d -> a * b <= c * d.
Proof. nra. Qed.

Section Lists.
  Context {A : Type}.
  Implicit Types (f g : A -> R) (l : list A).

  Lemma sum_le f g l : (forall x, In x l -> f x <= g x) -> sum f l <= sum g l.
  Proof. induction l; simpl; intros; [lra | apply Rplus_le_compat; auto]. Qed.

  Lemma sum_ext f g l : (forall x, In x l -> f x = g x) -> sum f l = sum g l.
  Proof. induction l; simpl; intros; [lra | f_equal; auto]. Qed.

  Lemma sum_plus f g l : sum (fun x => f x + g x) l = sum f l + sum g l.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_minus f g l : sum (fun x => f x - g x) l = sum f l - sum g l.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_scale c f l : sum (fun x => c * f x) l = c * sum f l.
  Proof. induction l; simpl; [|rewrite IHl]; ring. Qed.

  Lemma sum_times f c l : sum (fun x => f x * c) l = sum f l * c.
  Proof. induction l; simpl; lra. Qed.

  Lemma weighted_sum_le w f c l :
    (forall x, 0 <= w x) -> (forall x, In x l -> f x <= c) ->
    sum (fun x => w x * f x) l <= sum w l * c.
  Proof. intros. rewrite <- sum_times. apply sum_le. auto using Rmult_le_compat_l. Qed.

  Lemma sum_const c l : sum (fun _ => c) l = count l * c.
  Proof. unfold count. induction l; cbn [sum length]; [simpl | rewrite S_INR, IHl]; ring. Qed.

  Lemma sum_app f l l' : sum f (l ++ l') = sum f l + sum f l'.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_permutation f l l' : Permutation l l' -> sum f l = sum f l'.
  Proof. induction 1; simpl; lra. Qed.

  Lemma sum_nonneg f l : (forall x, In x l -> 0 <= f x) -> 0 <= sum f l.
  Proof. intros H. apply sum_le in H. rewrite sum_const in H. lra. Qed.

  Lemma sum_abs_nonneg f l : 0 <= sum (fun x => Rabs (f x)) l.
  Proof. apply sum_nonneg. intros. apply Rabs_pos. Qed.

  Lemma sum_abs_le f g l : (forall x, In x l -> Rabs (f x) <= g x) -> Rabs (sum f l) <= sum g l.
  Proof.
    induction l; simpl; intros; [by_cases|].
    eapply Rle_trans; [apply Rabs_triang | apply Rplus_le_compat; auto].
  Qed.

  Lemma term_le_sum f l x : In x l -> (forall y, In y l -> 0 <= f y) -> f x <= sum f l.
  Proof.
    intros (front & back & ->)%in_split H. rewrite sum_app. simpl.
    assert (0 <= sum f front /\ 0 <= sum f back); [|lra].
    split; apply sum_nonneg; intros; apply H, in_or_app; simpl; auto.
  Qed.

  Lemma sum_pos f l : l <> [] -> (forall x, 0 < f x) -> 0 < sum f l.
  Proof.
    destruct l as [|x l]; [easy|]. intros _ H. simpl.
    assert (0 <= sum f l) by (apply sum_nonneg; intros; now apply Rlt_le). specialize (H x). lra.
  Qed.

  Lemma count_pos l : l <> [] -> 1 <= count l.
  Proof. destruct l; [easy|]. intros _. apply (le_INR 1). simpl. lia. Qed.

  Lemma in_nonempty l x : In x l -> l <> [].
  Proof. now destruct l. Qed.

  Lemma le_largest f l x : In x l -> f x <= largest f l.
  Proof.
    induction l as [|y [|z l] IH]; [easy | intros [->|[]]; simpl; lra |].
    intros [->|H]; [apply Rmax_l | eapply Rle_trans; [apply IH, H | apply Rmax_r]].
  Qed.

  Lemma largest_in f l : l <> [] -> exists x, In x l /\ f x = largest f l.
  Proof.
    induction l as [|y [|z l] IH]; [easy | exists y; simpl; auto |]. intros _.
    destruct IH as (x & Hx & E); [easy|].
    change (largest f (y :: z :: l)) with (Rmax (f y) (largest f (z :: l))).
    apply Rmax_case; [exists y | exists x]; auto using in_eq, in_cons.
  Qed.

  Lemma largest_nonneg f l : (forall x, 0 <= f x) -> 0 <= largest f l.
  Proof.
    intros H. destruct l as [|x l]; [apply Rle_refl|].
    eapply Rle_trans; [apply (H x) | apply le_largest, in_eq].
  Qed.

  Lemma largest_le f c l : 0 <= c -> (forall x, In x l -> f x <= c) -> largest f l <= c.
  Proof.
    intros Hc H. destruct l as [|x l]; [exact Hc|].
    destruct (largest_in f (x :: l)) as (y & Hy & <-); [easy | auto].
  Qed.
End Lists.

Lemma sum_map {A B} (f : B -> R) (g : A -> B) l : sum f (map g l) = sum (fun x => f (g x)) l.
Proof. induction l; simpl; lra. Qed.

Lemma sum_flat_map {A B} (f : B -> R) (g : A -> list B) l :
  sum f (flat_map g l) = sum (fun x => sum f (g x)) l.
Proof. induction l; simpl; [|rewrite sum_app]; lra. Qed.

Lemma count_map {A B} (g : A -> B) l : count (map g l) = count l.
Proof. unfold count. now rewrite map_length. Qed.

(* Witnesses for finitely many indices can be gathered into a function without an axiom. *)
Lemma finite_choice {B} (default : B) (P : nat -> B -> Prop) l :
  (forall i, In i l -> exists y, P i y) -> exists f, forall i, In i l -> P i (f i).
Proof.
  induction l as [|j l IH]; intros H; [now exists (fun _ => default)|].
  destruct IH as [f Hf]; [auto using in_cons|]. destruct (H j (in_eq _ _)) as [y Hy].
  exists (fun i => if Nat.eq_dec i j then y else f i).
  intros i Hi. destruct (Nat.eq_dec i j); [now subst | destruct Hi; [congruence | auto]].
Qed.
