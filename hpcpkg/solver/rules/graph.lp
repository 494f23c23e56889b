% The shape of the graph.
%
% Every statement about a graph is a numbered condition C, and holds(C) says that it is true.
% Python (encode/) turns each spec into such a number, and decides all that it can by itself.
%
% A node N is the condition that it is in the graph. edge(E, P, N) says that P depends on N where
% E holds. A virtual is a node too, with an edge to its provider.

holds(N) :- root(C, N), holds(C).
holds(N) :- edge(E, P, N), holds(E).

#edge (P, N) : edge(E, P, N), holds(E).

% P links or runs N.
runs(P, N) :- runtime_edge(E, P, N), holds(E).

% What the roots link or run, at any depth, and the roots.
in_use(N) :- root(C, N), holds(C).
in_use(N) :- in_use(P), runs(P, N).

% path(C, Kind, P, N) makes C the condition that P leads to N. Closures are costly to ground, so
% each is built only for the nodes that some path names.

% For ^N in a recipe, upwards from N: many packages ask about few.
path_end(N) :- path(_, reaches, _, N).
reaches(P, N) :- path_end(N), runs(P, N).
reaches(P, N) :- reaches(M, N), runs(P, M).
holds(C) :- path(C, reaches, P, N), reaches(P, N).

% For what propagates from P, downwards: few packages ask about many.
links(P, P) :- path(_, linked, P, _).
links(P, N) :- links(P, M), runs(M, N).
holds(C) :- path(C, linked, P, N), links(P, N).

% For ^N in a request, which also looks below build dependencies.
below(P, P) :- path(_, below, P, _).
below(P, N) :- below(P, M), edge(E, M, N), holds(E).
holds(C) :- path(C, below, P, N), below(P, N), P != N.
