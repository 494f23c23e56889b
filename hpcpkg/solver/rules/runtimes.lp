% Compilers' runtime libraries.
%
% runtime(Language, Compiler, Age) is that of one major release; a later release has a higher Age.
% A program loads one libstdc++, its own compiler's, so that must be new enough for all it links.

needs(N, R) :- is_compiled(C, N, R), holds(C).
needs(N, R) :- was_compiled(C, N, R), holds(C).

inherits(P, R) :- link_edge(E, P, N), holds(E), needs(N, R).
inherits(P, R) :- link_edge(E, P, N), holds(E), inherits(N, R).
inherits(V, R) :- offer(O, V, N), holds(O), needs(N, R).
inherits(V, R) :- offer(O, V, N), holds(O), inherits(N, R).

:- is_compiled(C, P, runtime(Language, Compiler, Age)), holds(C),
   inherits(P, runtime(Language, Compiler, Newer)), Newer > Age,
   compatible(Compiler, On), holds(On).

% Fortran modules can be read only by the kind of compiler that wrote them. A library without
% modules links all the same, so this is a reason to build again, not an error.
foreign_modules(P) :-
    is_compiled(C, P, runtime(fortran, Compiler, _)), holds(C),
    inherits(P, runtime(fortran, Other, _)), Other != Compiler.
