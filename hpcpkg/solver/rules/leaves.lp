% Lazy expansion.
%
% leaf(B, N) says that node N is built where B holds, from a recipe that the solver has not been
% shown. Every condition on it is a free choice, and any package might lie behind it. Only the
% second node of a tool has its versions already.

% A leaf is linked or run by P, at any depth.
hazy(N) :- leaf(B, N), holds(B).
hazy(P) :- hazy(N), runs(P, N).
holds(C) :- path(C, hazy, P, _), hazy(P).

% A leaf lies anywhere below P.
holds(C) :- path(C, hazy_below, P, _), below(P, N), leaf(B, N), holds(B).
