// Prints each public member of the assembly at a path: dotnet run public_names.cs -- PATH
#:property PublishAot=false

using System.Reflection;

const BindingFlags Own = BindingFlags.Public | BindingFlags.Instance | BindingFlags.Static | BindingFlags.DeclaredOnly;
var lines = Assembly.LoadFrom(args[0]).GetExportedTypes().SelectMany(type => type.GetMembers(Own)
    .Where(member => member is MethodBase or FieldInfo { IsLiteral: true })
    .Select(Describe)
    .Concat(type.IsEnum ? [] : type.GetInterfaces().Append(type.BaseType).Select(other => $"is {other}"))
    .Select(line => $"{type}: {line}".Replace("System.", "")));
Console.WriteLine(string.Join('\n', lines.Order(StringComparer.Ordinal)));

static string Describe(MemberInfo member) => member is MethodBase method
    ? method + string.Concat(method.GetParameters().Select(each => $" {each.Name}{(each.IsOptional ? "?" : "")}"))
    : $"{member.Name} = {((FieldInfo)member).GetRawConstantValue()}";
