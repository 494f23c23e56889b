% The order of choice.
%
% cost(Criterion, Weight, Key) counts against a graph. priority/2 orders the criteria; it comes
% from CRITERIA in solve/engine.py. No weight is negative, and a leaf pays only what any node built
% in its place would: its rank as a provider, and one build.

#minimize { W@P, Key : cost(Criterion, W, Key), priority(Criterion, P) }.
#minimize { 0@P : priority(_, P) }.

% What Python has weighed: providers, candidates, the site's wishes, deprecated versions.
cost(Criterion, W, Key) :- penalty(Key, C, Criterion, W), holds(C).

cost(Criterion, W, version(C)) :- version(B, I, C, rank(Criterion, W)), W > 0, holds(C).

cost(Criterion, 1, extra(X)) :- definition(D, _, _, Criterion), extra(D, X), not given(X).
cost(Criterion, 1, dropped(X)) :- definition(D, _, _, Criterion), dropped(D, X).

% One compiler throughout. Count each further compiler of a language; each language that is taken
% from elsewhere though a C or C++ compiler in use has it; each node that does not follow a root;
% and each that would read another compiler's Fortran modules.
uses(Language, N) :- compiles(C, Language, N, _), holds(C).
cost(one_compiler, 1, further(Language, N)) :- uses(Language, N), uses(Language, M), M < N.
cost(one_compiler, 1, mixed(Language, N)) :-
    uses(Language, N), uses(Lead, M), Lead < Language, M != N, not bootstraps(M, N),
    compiles(_, Language, M, Able), holds(Able).
cost(one_compiler, 1, astray(O)) :-
    compiled_by(O, _, Language, N), holds(O), leads(Language, _), not leads(Language, N).
cost(one_compiler, 1, modules(P)) :- foreign_modules(P).

leads(Language, N) :- root(R), recipe(B, R), compiled_by(O, B, Language, N), holds(O).
bootstraps(M, N) :- rival(M, N), recipe(B, N), holds(B).

cost(target, T, aims(B)) :- aims(B, T), T > 0.

cost(builds, 1, built(B)) :- recipe(B, _), holds(B).
cost(builds, 1, built(B)) :- leaf(B, _), holds(B).

cost(duplicates, 1, twin(N)) :- twin(_, N, _), holds(N).

% Of two models that cost the same, one without leaves ends the solve.
#minimize { 1@0, B : leaf(B, _), holds(B) }.
