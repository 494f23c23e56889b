% Lazy expansion.
%
% leaf(B, N) says that node N is built where B holds, from a recipe that is not encoded.
% Every condition on it is a free choice, and it might depend on any package. Only for the second
% node of a tool are the versions encoded.

% A leaf is linked or run by P, at any depth.
reaches_leaf(N) :- leaf(B, N), holds(B).
reaches_leaf(P) :- reaches_leaf(N), runs(P, N).
holds(C) :- path(C, reaches_leaf, P, _), reaches_leaf(P).

% A leaf lies anywhere below P.
holds(C) :- path(C, leaf_below, P, _), below(P, N), leaf(B, N), holds(B).
