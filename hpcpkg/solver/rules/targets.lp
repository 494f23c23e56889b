% CPU targets.
%
% A target is its rank, 0 for the best. Each built node has one that all its compilers support.

1 { has_target(B, T) : target(T) } 1 :- needs_target(B), holds(B).

holds(C) :- target_test(C, B, T), has_target(B, T).

:- compiled_by(O, B, _, Compiler), holds(O), has_target(B, T),
   unsupported(C, Compiler, T), holds(C).

% A node links and runs only code for targets U that its own target T can run: target_runs(T, U).
uses_target(C, B, U) :- uses_built(C, B, Other), has_target(Other, U).
:- uses_target(C, B, U), holds(C), has_target(B, T), not target_runs(T, U).

#show has_target/2.
