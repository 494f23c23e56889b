% What concretizer:compiler_mixing and concretizer:duplicates limit below each root.
%
% counts(C, N, Limit, Key) says that node N counts as Key towards Limit where C holds.
% A limit linked(Name) is on what a root links or runs, and all(Name) on build tools too.

has(N, Limit, Key) :- counts(C, N, Limit, Key), holds(C).
has(P, linked(Name), Key) :- has(N, linked(Name), Key), runs(P, N).
has(P, all(Name), Key) :- has(N, all(Name), Key), edge(E, P, N), holds(E).

:- at_most(Limit, Most, On), holds(On), root(C, R), holds(C),
   #count { Key : has(R, Limit, Key) } > Most.
