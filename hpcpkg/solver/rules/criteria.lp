% The costs of the optimization criteria.
%
% cost(Criterion, Weight, Key) counts against a graph. priority/2 orders the criteria; it comes
% from CRITERIA in ../criteria.py. No weight is negative, and a leaf pays only what any node built
% in its place would: its rank as a provider, and one build. Costs that need no rule, such as those
% of versions, targets and providers, come from Facts.penalize.

#minimize { W@P, Key : cost(Criterion, W, Key), priority(Criterion, P) }.
#minimize { 0@P : priority(_, P) }.

cost(Criterion, 1, extra(X)) :- definition(D, _, _, Criterion), extra(D, X), not free(X).
cost(Criterion, 1, dropped(X)) :- definition(D, _, _, Criterion), dropped(D, X).

% One compiler throughout. Count each additional compiler of a language; each language that comes
% from another compiler though a C or C++ compiler in use has it; each node whose compiler is not a
% root's; and each node that would read another compiler's Fortran modules.
compiler_of(Language, N) :- compiles(C, Language, N, _), holds(C).
cost(one_compiler, 1, further(Language, N)) :-
    compiler_of(Language, N), compiler_of(Language, M), M < N.
cost(one_compiler, 1, mixed(Language, N)) :-
    compiler_of(Language, N), compiler_of(Lead, M), Lead < Language, M != N, not bootstraps(M, N),
    compiles(_, Language, M, Able), holds(Able).
cost(one_compiler, 1, unlike_root(O)) :-
    compiled_by(O, _, Language, N), holds(O),
    root_compiler(Language, _), not root_compiler(Language, N).
cost(one_compiler, 1, modules(P)) :- foreign_modules(P).

root_compiler(Language, N) :- root(_, R), recipe(B, R), compiled_by(O, B, Language, N), holds(O).
bootstraps(M, N) :- other_node(M, N), recipe(B, N), holds(B).

cost(duplicates, 1, second_node(N)) :- second_node(_, N, _), holds(N).

% Of two models that cost the same, one without leaves ends the solve.
#minimize { 1@0, B : leaf(B, _), holds(B) }.
