// Checks MODELS-FOLDER CLASS.METHOD... runs those static methods. A CLASS alone runs all of its public ones.

using System.Reflection;
using System.Text;

Console.OutputEncoding = new UTF8Encoding(encoderShouldEmitUTF8Identifier: false);
Directory.SetCurrentDirectory(args[0]);
foreach (string[] name in args[1..].Select(argument => argument.Split('.')))
{
    MethodInfo[] methods = Type.GetType(name[0], throwOnError: true)!
        .GetMethods(BindingFlags.Public | BindingFlags.Static);
    foreach (MethodInfo method in name.Length == 1 ? methods : [methods.Single(each => each.Name == name[1])])
    {
        Console.Error.WriteLine($"running {name[0]}.{method.Name}");
        try
        {
            await Task.Run(method.CreateDelegate<Func<Task>>()).WaitAsync(TimeSpan.FromSeconds(100));
        }
        catch (Exception failure)
        {
            Console.Error.WriteLine(failure);
            return 1;
        }
    }
}

return 0;
